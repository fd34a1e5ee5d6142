"""Runs Convoy's programs for the races."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import scipy.sparse

BIN = Path(__file__).resolve().parents[3] / "build" / "bin"
CORES = int(os.environ.get("STARPU_NCPU", len(os.sched_getaffinity(0))))


def convoy(*arguments: object) -> dict[str, Any]:
    """The command's JSON report."""
    command = [str(BIN / "convoy"), *map(str, arguments), "--device", "cpu", "--json"]
    environment = os.environ | {"STARPU_NCPU": str(CORES)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def read(kind: str, file: Path) -> tuple[float, float]:
    """Seconds to read a matrix or a table, and the sum of its numbers."""
    command = [str(BIN / "convoy-bench"), "read", kind, str(file), "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return report["seconds"]["read"], report["sum"]


def generate(workload: str, folder: Path) -> list[Path]:
    """The workload's standard inputs."""
    folder.mkdir()
    subprocess.run([BIN / "convoy-bench", "generate", workload, folder], check=True)
    return sorted(folder.iterdir())


def convert(kind: str, file: Path, folder: Path) -> Any:
    """A matrix or a corpus, through Convoy's readers and KIND.npz in the folder."""
    output = folder / f"{kind}.npz"
    subprocess.run([BIN / "convoy-bench", "convert", kind, file, output], check=True)
    return scipy.sparse.load_npz(output)
