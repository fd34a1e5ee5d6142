"""The table of times on a GPU, in Markdown, from one or more of the bundle's results.json.
Usage: table.py RESULTS..."""

import json
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

# The first words of the names that the tests' stand-ins give themselves.
STAND_INS = ("Emulated", "Counted")


class Row(NamedTuple):
    work: str
    step: str
    # Several figures with this ending give their geometric mean.
    figure: str
    form: str = "{:.2f}x"
    scale: float = 1


def solver_rows(what: str, step: str, cusolver_step: str) -> list[Row]:
    return [
        Row(f"Solver, {what}: {against}", step, f", {against}")
        for against in (
            "factorization against cuDSS",
            "solve against cuDSS",
            "factorization against all cores",
        )
    ] + [Row(f"Solver, {what}: all phases against cuSOLVER", cusolver_step, ", " + WHOLE_SOLVE)]


WHOLE_SOLVE = "all three phases against cuSOLVER"
ROWS = [
    Row(
        "Runtime: tiny mixed tasks against a launch each, first run",
        "bench/launches",
        "gain/planned against a launch each",
    ),
    Row(
        "Runtime: a tiny task and the wait for it",
        "bench/round-trips",
        "microseconds/a task and a wait",
        "{:.0f} µs",
    ),
    Row("Solver, 50³: fused against unfused", "bench/solver", ", factorization against unfused"),
    *solver_rows("up to 50³", "bench/solver", "bench/cusolver"),
    Row(
        "Solver, 100³: factorization",
        "bench/solver-100",
        "/convoy_cuda/factorize",
        "{:.3f} s",
    ),
    *solver_rows("100³", "bench/solver-100", "bench/cusolver-100"),
    *solver_rows("the given matrices", "bench/matrices", "bench/matrices-cusolver"),
    Row(
        "SpGEMM against cuSPARSE, both with operands and result on the device",
        "bench/spgemm",
        "gain/against cuSPARSE, on the device",
    ),
    Row(
        "SDDMM against cuSPARSE, both preprocessed",
        "bench/sddmm",
        "gain/sddmm in fp32 against cuSPARSE",
    ),
    Row(
        "SpMM against cuSPARSE, both preprocessed",
        "bench/spmm",
        "gain/spmm in fp32 against cuSPARSE",
    ),
    Row(
        "LDA, K = 1,024",
        "bench/lda",
        "tokens_per_second/to_sweep_100",
        "{:.2f} billion tokens/s",
        1e-9,
    ),
    Row(
        "GBDT, 50,000 × 784 × 10: 100 trees of depth 7",
        "bench/gbdt",
        "seconds/first/trees_100",
        "{:.2f} s",
    ),
    Row("GBDT against XGBoost's vector leaves", "bench/xgboost", "gain/against XGBoost"),
    Row("GBDT against Py-Boost", "bench/py-boost", "gain/against Py-Boost"),
]


def cards_of(results: Any) -> list[str]:
    return list((results["machine"] or {}).get("gpu_names", []))


def measured(row: Row, results: Any) -> str:
    step = results["steps"][row.step]
    if any(card.startswith(STAND_INS) for card in cards_of(results)):
        return "not measured: no real GPU"
    values = [value for path, value in step["figures"].items() if path.endswith(row.figure)]
    if not values or not all(values):
        peer = "cuSOLVER" if "cuSOLVER" in row.figure else "cuDSS"
        if step["status"] == "passed":
            return f"not measured: {peer} is missing or failed"
        is_skipped = step["status"] == "skipped"
        return "not measured: " + (step["note"] if is_skipped else f"the step {step['status']}")
    text = row.form.format(row.scale * math.exp(sum(map(math.log, values)) / len(values)))
    if len(values) > 1:
        text += f" (geometric mean of {len(values)}; least {row.form.format(min(values))})"
    return text if step["status"] == "passed" else f"{text}, before the step {step['status']}"


def main() -> None:
    runs = [json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:]]
    if not runs:
        sys.exit(__doc__)
    lines = ["| Work | Measured | Card | Command |", "|---|---|---|---|"]
    for row in ROWS:
        for results in runs:
            if row.step in results["steps"]:
                card = " + ".join(cards_of(results)) or "none"
                command = results["steps"][row.step]["command"]
                if not command.startswith("convoy"):
                    command = f"tools/gpu-bench {row.step}"
                lines.append(f"| {row.work} | {measured(row, results)} | {card} | `{command}` |")
    commits = ", ".join(sorted({results["commit"] or "unknown" for results in runs}))
    lines += ["", f"At commit {commits}. A ratio above 1 means that Convoy on the GPU is faster."]
    sys.stdout.buffer.write(("\n".join(lines) + "\n").encode())


if __name__ == "__main__":
    main()
