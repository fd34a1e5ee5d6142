"""Sets Convoy beside its fastest peers, and prints the tables of docs/benchmarks.md.
They are saved in build/benchmarks as they grow. A case that fails leaves the others' figures."""

import argparse
import importlib
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

from processes import Failure, apart
from programs import BIN, CORES, ROOT
from results import (
    HEADLINES,
    Case,
    Row,
    merged_summary,
    rewrite,
    summary_line,
    summary_table,
    table_of,
)

PARTS = list(dict.fromkeys(headline.part for headline in HEADLINES.values()))
SAVED = BIN.parent / "benchmarks"
PAGE = ROOT / "docs" / "benchmarks.md"
# So that a case which hangs leaves time for the later ones.
SHARE_OF_A_CASE = 0.6


def standard_inputs(part: str, data: Path, is_long: bool) -> list[str]:
    def files(folder: str, names: str) -> list[str]:
        return [f"{data}/{folder}/{name}" for name in names.split()]

    solved = files("matrices", "bratu3d.mtx.gz aug3dcqp.mtx.gz bcsstk18.mtx.gz bayer10.mtx.gz")
    solved += files("matrices", "memplus.mtx.gz microgrid_n1000.mtx.gz")
    citations = files("graphs", "cora.mtx.gz pubmed.mtx.gz")
    inputs = {
        "runtime": [],
        "loops": [],
        "solver": [*solved, "laplacian:50", "convection3d:40", "convection2d:700", "stokes:24"],
        "spgemm": [
            *citations,
            *solved,
            *files("matrices", "bcsstk16.mtx.gz cavity14.mtx.gz"),
            *("ptap:80", "5-point:1000", "27-point:64", "rmat:15"),
        ],
        "sddmm": [
            *citations,
            *files("graphs", "ca-GrQc.txt.gz facebook_combined.txt.gz"),
            *files("graphs", "dlmc_transformer_mag80_enc0_ffn_conv1.smtx.gz"),
            *files("graphs", "dlmc_transformer_mag90_enc0_attn_q.smtx"),
            "generated",
        ],
        "lda": [
            *files("corpora", "house_of_commons.txt.gz ap.ldac.gz"),
            *files("corpora", "docword.kos.txt.gz docword.nips.txt.gz"),
        ],
        "gbdt": [
            *files("tables", "adult.csv.gz:15 sarcos.csv.gz:22-28 letter.csv.gz:1"),
            *files("tables", "yeast.csv.gz:104-117 bibtex.svm.gz"),
        ],
    }
    inputs["spmm"] = inputs["sddmm"]
    if is_long:
        inputs["lda"] += ["generated"]
        inputs["gbdt"] += files("tables", "delicious.svm.gz")
        inputs["gbdt"] += [f"generated:100000x{outputs}" for outputs in (10, 32, 100)]
    return inputs[part]


def machine() -> str:
    """The ratios depend on it, since the peers and Convoy gain unequally from a processor."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{CORES} cores of {model[1] if model else platform.machine()}"


def measure(case: Case, seconds: float) -> list[Row]:
    try:
        if seconds <= 0:
            raise Failure("its part has no time left; see --minutes")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return list(apart(case.measure, Path(folder), seconds=seconds))
    except Failure as failure:
        print(f"{case.name} is not measured: {failure}", file=sys.stderr, flush=True)
        return []


def run_part(
    part: str, inputs: list[str], is_long: bool, seconds: float
) -> tuple[str, dict[str, str], bool]:
    """Its table with a caption, its headlines' lines, and whether every case was measured."""
    start = time.monotonic()
    comparison = importlib.import_module(f"compare_{part}")
    rows: list[Row] = []
    missing: list[str] = []
    for case in comparison.cases(inputs, is_long):
        left = start + seconds - time.monotonic()
        if measured := measure(case, min(left, SHARE_OF_A_CASE * seconds)):
            print(*table_of(measured)[2 if rows else 0 :], sep="\n", flush=True)
            rows += measured
            (SAVED / f"{part}.md").write_text("\n".join(table_of(rows)) + "\n")
        else:
            missing.append(case.name)
    if not rows:
        raise Failure("no case was measured")
    caption = f"Measured {'with `--long` ' if is_long else ''}in {time.monotonic() - start:.0f} s"
    caption += f" on {machine()}{', with ' if comparison.VERSIONS else ''}{comparison.VERSIONS}."
    caption += f" Not measured: {'; '.join(missing)}." if missing else ""
    print(f"\n{caption}", flush=True)
    figures = [figure for row in rows for figure in row.figures]
    keys = [key for key, headline in HEADLINES.items() if headline.part == part]
    lines = {key: summary_line(key, figures, not missing) for key in keys}
    return "\n".join([*table_of(rows), "", caption]), lines, not missing


def write_into_manual(part: str, table: str, lines: dict[str, str]) -> None:
    rewrite(PAGE, part, lambda _: table)
    for page in (PAGE, ROOT / "README.md"):
        rewrite(page, "headlines", lambda older: merged_summary(older, lines, machine()))


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--long", action="store_true", help="five seeds or splits, and more inputs")
    common.add_argument("--minutes", type=float, help="each part's limit: 4.8, or 600 with --long")
    parser = argparse.ArgumentParser("tools/bench/race", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    standard = commands.add_parser("headlines", parents=[common], description=__doc__)
    standard.add_argument("data", type=Path, help="with matrices/, graphs/, corpora/ and tables/")
    standard.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all")
    standard.add_argument("--write", action="store_true", help="into the README and the manual")
    for part in PARTS:
        own = commands.add_parser(part, parents=[common])
        own.add_argument("inputs", nargs="*" if part in ("runtime", "loops") else "+")
        own.set_defaults(parts=[part], data=None, write=False)
    arguments = parser.parse_args()
    if arguments.data and not arguments.data.is_dir():
        standard.error(f"{arguments.data} is not a folder")
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        standard.error(f"there is no part '{unknown[0]}'; they are {', '.join(PARTS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    seconds = 60 * (arguments.minutes or (600 if arguments.long else 4.8))
    SAVED.mkdir(exist_ok=True)
    summary: list[str] = []
    incomplete = []
    for part in arguments.parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        data, is_long = arguments.data, arguments.long
        inputs = standard_inputs(part, data.resolve(), is_long) if data else arguments.inputs
        try:
            table, lines, is_complete = apart(run_part, part, inputs, is_long, seconds)
        except Failure as failure:
            print(f"{part} is not measured: {failure}", file=sys.stderr, flush=True)
            incomplete.append(part)
            continue
        incomplete += [] if is_complete else [part]
        summary += lines.values()
        (SAVED / f"{part}.md").write_text(table + "\n")
        (SAVED / "headlines.md").write_text(summary_table(summary, machine()) + "\n")
        if arguments.write:
            write_into_manual(part, table, lines)
    print(f"\n## headlines\n\n{summary_table(summary, machine())}")
    if incomplete:
        sys.exit(f"some cases are not measured, in: {', '.join(incomplete)}")


if __name__ == "__main__":
    main()
