"""Boosted trees on a GPU beside a peer: the time to its validation loss after 100 rounds.
Usage: compare_boosters.py BIN_FOLDER py_boost|xgboost. It prints one JSON object."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np

ROUNDS, DEPTH, RATE, OUTPUTS = 100, 7, 0.1, 10
# The goal is a loss within this of the peer's after all its rounds.
SLACK = 1.01


def losses_of(stages: Any, valid: Any) -> list[float]:
    return [float(np.sqrt(np.mean((stage - valid[:, -OUTPUTS:]) ** 2))) for stage in stages]


def keep(path: str, value: float) -> None:
    """As convoy-bench does, so that a later failure loses nothing."""
    with open(os.environ.get("CONVOY_FIGURES", os.devnull), "a") as figures:
        print(f"{json.dumps(path)}: {value}", file=figures)


def run_py_boost(train: Any, valid: Any, rounds: int) -> tuple[list[float], list[float]]:
    """The seconds to the end of each round, and the validation loss then."""
    # Only its exporters use these, so its own small wheel is all that must be brought along.
    for name in ("treelite", "treelite_runtime", "ujson"):
        if name not in sys.modules and importlib.util.find_spec(name) is None:
            sys.modules[name] = MagicMock()
    cupy, py_boost = map(importlib.import_module, ("cupy", "py_boost"))
    seconds = []

    def note_end(_: Any) -> bool:
        cupy.cuda.Device().synchronize()
        seconds.append(time.perf_counter() - start)
        return False

    clock = py_boost.Callback()
    clock.after_iteration = note_end
    model = py_boost.GradientBoosting(
        "mse", ntrees=rounds, lr=RATE, max_depth=DEPTH, verbose=rounds + 1, callbacks=[clock]
    )
    features, targets = map(np.ascontiguousarray, np.hsplit(train, [-OUTPUTS]))
    start = time.perf_counter()
    model.fit(features, targets)
    stages = model.predict_staged(np.ascontiguousarray(valid[:, :-OUTPUTS]))
    return seconds, losses_of(stages, valid)


def run_xgboost(train: Any, valid: Any, rounds: int) -> tuple[list[float], list[float]]:
    """The same, with one tree for all outputs."""
    xgboost = importlib.import_module("xgboost")
    if not xgboost.build_info()["USE_CUDA"]:
        sys.exit("this XGBoost was built without CUDA")
    settings = {"device": "cuda", "multi_strategy": "multi_output_tree"}
    settings |= {"max_depth": str(DEPTH), "eta": str(RATE)}
    features, targets = map(np.ascontiguousarray, np.hsplit(train, [-OUTPUTS]))
    seconds = []
    start = time.perf_counter()
    data = xgboost.QuantileDMatrix(features, targets)
    model = xgboost.Booster(settings, [data])
    for done in range(rounds):
        model.update(data, done)
        seconds.append(time.perf_counter() - start)
    held_out = xgboost.DMatrix(valid[:, :-OUTPUTS])
    stages = (model.predict(held_out, iteration_range=(0, n + 1)) for n in range(rounds))
    return seconds, losses_of(stages, valid)


def run_convoy(program: Path, train: Any, valid: Any, folder: Path) -> tuple[Any, Any]:
    """The same, with rounds to spare."""
    np.save(folder / "train.npy", train)
    np.save(folder / "valid.npy", valid)
    width = train.shape[1]
    command = [program, "gbdt", "train", "train.npy", "--valid", "valid.npy", "-o", "model"]
    command += ["--targets", f"{width - OUTPUTS + 1}-{width}", "--rounds", str(2 * ROUNDS)]
    command += ["--depth", str(DEPTH), "--device", "cuda", "--json"]
    report = json.loads(subprocess.check_output(list(map(str, command)), cwd=folder))
    return report["seconds"]["to_round"], report["validation_losses"]


def time_to(goal: float, seconds: list[float], losses: list[float]) -> float:
    for taken, loss in zip(seconds, losses, strict=True):
        if loss <= goal:
            return taken
    sys.exit(f"the loss stays at {min(losses):.4g}, above the goal of {goal:.4g}")


def main() -> None:
    programs = Path(sys.argv[1]).resolve()
    peers = {"py_boost": ("Py-Boost", run_py_boost), "xgboost": ("XGBoost", run_xgboost)}
    peer = sys.argv[2]
    title, run_peer = peers[peer]
    # Py-Boost logs to standard output.
    result, sys.stdout = sys.stdout, sys.stderr
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.check_call([programs / "convoy-bench", "generate", "gpu-gbdt", folder])
        table = np.load(folder / "wide.npy").astype(np.float32)
        valid, train = np.split(table, [len(table) // 5])
        ours = run_convoy(programs / "convoy", train, valid, folder)
    keep("seconds/convoy_all_rounds", ours[0][-1])
    run_peer(train, valid, 2)  # This compiles or loads its kernels.
    theirs = run_peer(train, valid, ROUNDS)
    keep(f"seconds/{peer}_all_rounds", theirs[0][-1])
    goal = SLACK * theirs[1][-1]
    seconds = {"convoy": time_to(goal, *ours), peer: time_to(goal, *theirs)}
    gain = {f"against {title}": seconds[peer] / seconds["convoy"]}
    keep(f"gain/against {title}", gain[f"against {title}"])
    print(json.dumps({"goal": goal, "seconds": seconds, "gain": gain}, indent=2), file=result)


if __name__ == "__main__":
    main()
