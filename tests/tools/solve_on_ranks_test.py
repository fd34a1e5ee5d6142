"""solve_on_ranks_test.py CONVOY LAUNCH MPIEXEC: `convoy solve` from files to files, in parts."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from inputs import write_grid, write_lines

CONVOY, *LAUNCH = (sys.argv.pop(1) for _ in range(3))


def setUpModule() -> None:
    os.chdir(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    write_grid("cube.mtx", 50)


def run(ranks: int, *words: str) -> subprocess.CompletedProcess[str]:
    command = [*LAUNCH, str(ranks), *words, "--device", "cpu", "--json"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def report(ranks: int, *words: str) -> Any:
    ended = run(ranks, *words)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


class Case(unittest.TestCase):
    def check_solution(self, wanted: list[float]) -> None:
        found = [float(word) for word in Path("x.csv").read_text().replace(",", " ").split()]
        self.assertEqual(len(found), len(wanted))
        self.assertLess(max(abs(a - b) for a, b in zip(found, wanted, strict=True)), 1e-10)


class Files(Case):
    def test_the_transpose_is_solved_from_blocks_of_rows(self) -> None:
        write_grid("flow.mtx", 22, 0.25)
        result = report(3, CONVOY, "solve", "flow.mtx", "--transpose", "-o", "x.csv")
        self.assertEqual((result["method"], result["matrix_on_each_rank"]), ("lu", "rows"))
        self.check_solution([1] * 22**3)

    def test_right_hand_sides_and_an_order_are_read_in_parts(self) -> None:
        rows = range(1, 41)
        head = "%%MatrixMarket matrix coordinate real general\n40 40 40"
        write_lines("diagonal.mtx", [head, *(f"{row} {row} {row}" for row in rows)])
        write_lines("b.csv", (f"{row / 2},{row * row}.0" for row in rows))
        write_lines("order.csv", (str(row) for row in reversed(rows)))
        files = ["diagonal.mtx", "--rhs", "b.csv", "--order", "order.csv", "-o", "x.csv"]
        result = report(3, CONVOY, "solve", *files)
        self.assertEqual((result["ordering"], result["matrix_on_each_rank"]), ("given", "whole"))
        self.check_solution([x for row in rows for x in (0.5, row)])


class Capped(Case):
    def test_eight_ranks_solve_what_one_cannot_hold(self) -> None:
        capped = ["prlimit", f"--data={430 << 20}", CONVOY, "solve", "cube.mtx", "-o", "x.csv"]
        Path("x.csv").unlink(missing_ok=True)  # An earlier case's.
        self.assertIn("memory", run(1, *capped).stderr)
        self.assertFalse(Path("x.csv").exists())
        report(8, *capped)
        self.check_solution([1] * 50**3)


class Counts(Case):
    def test_the_busiest_of_16_ranks_sends_less_than_that_of_4(self) -> None:
        def sent(ranks: int) -> int:
            line = f"--ranks {ranks} --gpus-per-rank 0 --shapes-only --until eliminate --json"
            command = [CONVOY, "simulate", *line.split(), "solve", "cube.mtx"]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            return int(json.loads(output)["simulated"]["bytes_sent"])

        self.assertEqual(sent(1), 0)
        self.assertLess(sent(16), min(0.95 * sent(4), 34 << 20))


unittest.main()
