"""commands_test.py BIN [LAUNCHER...]: convoy-counted beside the emulator and the cores."""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from inputs import write_grid, write_lines

PROGRAMS = Path(sys.argv[1]).resolve()
LAUNCHER = sys.argv[2:]
COUNTS = [
    "launches",
    "graph_launches",
    "library_calls",
    "allocations",
    "host_waits",
    "bytes_to_device",
    "bytes_from_device",
    "pageable_bytes",
    "bytes_cleared",
]
# Each workload's arguments, and the file that shows its result.
WORKLOADS = {
    "cholesky": ("solve grid.mtx --rhs b.mtx -o out.csv", "out.csv"),
    "lu": ("solve flow.mtx --rhs b.mtx --repeat 2 -o out.csv", "out.csv"),
    "ldlt": ("solve grid.mtx --method ldlt --rhs b.mtx -o out.csv", "out.csv"),
    "spgemm": ("spgemm flow.mtx grid.mtx --repeat 2 -o out.mtx", "out.mtx"),
    "sddmm": ("sddmm flow.mtx x.mtx x.mtx -o out.mtx", "out.mtx"),
    "spmm": ("spmm flow.mtx x.mtx --transpose --repeat 2 -o out.mtx", "out.mtx"),
    "lda": ("lda train words.ldac --topics 4 --iterations 3 -o model", "model"),
    "gbdt": ("gbdt train table.csv --targets y --rounds 2 --depth 3 -o model", "model"),
}


def setUpModule() -> None:
    os.chdir(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    draw = random.Random(1)
    write_grid("grid.mtx", 7)
    write_grid("flow.mtx", 7, 0.25)
    for path, columns in ("b.mtx", 1), ("x.mtx", 16):
        head = f"%%MatrixMarket matrix array real general\n343 {columns}"
        write_lines(path, [head, *(str(draw.randint(-9, 9)) for _ in range(343 * columns))])
    documents = (sorted(draw.sample(range(60), 10)) for _ in range(30))
    write_lines("words.ldac", ("10 " + " ".join(f"{w}:2" for w in words) for words in documents))
    rows = ((draw.random(), draw.random()) for _ in range(300))
    write_lines("table.csv", ["a,b,y", *(f"{a},{b},{a * b + a}" for a, b in rows)])


def run(
    program: str, arguments: str, launcher: Sequence[str] = (), **variables: str
) -> subprocess.CompletedProcess[str]:
    command = [*launcher, str(PROGRAMS / program), *arguments.split()]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def report(program: str, arguments: str, launcher: Sequence[str] = (), **variables: str) -> Any:
    ended = run(program, arguments + " --json", launcher, **variables)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def counts(gpu: dict[str, Any]) -> dict[str, int]:
    return {name: gpu[name] for name in COUNTS}


def numbers(path: str) -> list[float]:
    lines = (line for line in Path(path).read_text().splitlines() if not line.startswith("%"))
    return [float(word) for line in lines for word in line.split()]


class Counts(unittest.TestCase):
    def test_every_workload_counts_as_on_the_emulator_and_ends_as_on_cores(self) -> None:
        for name, (arguments, output) in WORKLOADS.items():
            with self.subTest(name):
                emulated = report("convoy-emulated", f"{arguments} --device cuda", STARPU_NCUDA="1")
                counted = report("convoy-counted", f"{arguments} --device cuda")
                self.assertGreater(counted["gpu"]["launches"], 0)
                self.assertEqual(counts(counted["gpu"]), counts(emulated["gpu"]))
                self.assertEqual(counts(counted["gpu"]), counted["gpu"]["asked_of_cuda"])
                for key in "tasks", "batches", "cuda_tasks", "launches":
                    self.assertEqual(counted[key], emulated[key], key)
                self.assertNotIn("floor_seconds", emulated["gpu"])

                on_card = Path(output).rename("on_card")
                self.assertNotIn("gpu", report("convoy-counted", f"{arguments} --device cpu"))
                if output == "model":
                    self.assertEqual(on_card.read_bytes(), Path(output).read_bytes())
                    continue
                for ours, theirs in zip(numbers("on_card"), numbers(output), strict=True):
                    self.assertAlmostEqual(ours, theirs, places=10)

    def test_the_floor_is_the_sum_of_its_parts_and_repeats(self) -> None:
        arguments = "solve grid.mtx --device cuda"
        gpu = report("convoy-counted", arguments, CONVOY_LAUNCH_LIST="launches.csv")["gpu"]
        kernels = sum(kernel["seconds"] for kernel in gpu["kernels"])
        self.assertAlmostEqual(kernels / gpu["kernel_seconds"], 1)
        parts = kernels + gpu["copy_seconds"] + 5e-6 * gpu["host_waits"]
        self.assertAlmostEqual(parts / gpu["floor_seconds"], 1)
        self.assertGreater(kernels, 3e-6 * gpu["launches"])
        moved = gpu["bytes_to_device"] + gpu["bytes_from_device"]
        self.assertGreater(gpu["copy_seconds"], moved / 50e9)
        phases = gpu["phases"]
        self.assertEqual(phases.pop("eliminate")["launches"], phases["factorize"]["launches"])
        self.assertEqual(sum(phase["launches"] for phase in phases.values()), gpu["launches"])
        self.assertEqual(phases["read"]["floor_seconds"], 0)
        self.assertTrue(0 < phases["factorize"]["floor_seconds"] < gpu["floor_seconds"])

        with open("launches.csv") as file:
            listed = sum(float(row["seconds"]) for row in csv.DictReader(file))
        self.assertAlmostEqual(listed / kernels, 1, places=4)
        again = report("convoy-counted", arguments)["gpu"]
        self.assertAlmostEqual(again["floor_seconds"] / gpu["floor_seconds"], 1)
        self.assertRegex(run("convoy-counted", arguments).stdout, r"(?s)\nfactorize .*bound by")

    def test_a_trace_has_the_counts(self) -> None:
        gpu = report("convoy-counted", "solve grid.mtx --device cuda --trace run.json")["gpu"]
        self.assertEqual(counts(gpu), gpu["asked_of_cuda"])
        summary = report("convoy", "trace summary run.json")
        self.assertEqual(summary["gpu"], counts(gpu))
        phase = next(phase for phase in summary["phases"] if phase["name"] == "factorize")
        self.assertEqual(phase["gpu"]["launches"], gpu["phases"]["factorize"]["launches"])
        self.assertIn("host_waits", run("convoy", "trace compare run.json run.json").stdout)
        report("convoy", "trace report run.json -o run.html")
        self.assertIn(f'"bytes_to_device":{gpu["bytes_to_device"]}', Path("run.html").read_text())

    @unittest.skipUnless(LAUNCHER, "this build has no MPI")
    def test_ranks_agree_whatever_their_costs(self) -> None:
        write_grid("large.mtx", 16)
        alone = report("convoy-counted", "solve large.mtx --device cuda", [*LAUNCHER, "2"])
        self.assertEqual(alone["gpu"]["floor_seconds"], max(alone["gpu"]["floor_seconds_by_rank"]))
        self.assertGreater(alone["gpu"]["launches"], alone["gpu"]["asked_of_cuda"]["launches"])
        # One rank's cores seem very slow.
        first = ["1", str(PROGRAMS / "convoy-counted"), "solve", "large.mtx", "--json"]
        second = [":", "-n", "1", "env", "CONVOY_COSTS=core_flops=1e3,core_bytes=1e3"]
        mixed = report("convoy-counted", "solve large.mtx", [*LAUNCHER, *first, *second])
        self.assertTrue(0 < mixed["cuda_tasks"] < mixed["tasks"])
        self.assertLess(mixed["backward_error"], 1e-14)


class Placement(unittest.TestCase):
    def test_a_small_solve_stays_on_the_cores(self) -> None:
        write_grid("small.mtx", 12, 0.25)
        solved = report("convoy-counted", "solve small.mtx")
        self.assertEqual((solved["cuda_tasks"], solved["gpu"]["bytes_to_device"]), (0, 0))

    def test_a_large_solve_goes_to_the_gpu(self) -> None:
        write_grid("large.mtx", 32)
        solved = report("convoy-counted", "solve large.mtx")
        self.assertGreater(solved["cuda_tasks"], 0.9 * solved["tasks"])
        self.assertLess(solved["backward_error"], 1e-14)


class Calibration(unittest.TestCase):
    def costs(self, arguments: str = "", **variables: str) -> str:
        chosen = {"STARPU_HOME": str(self.home), "CONVOY_COSTS": ""} | variables
        return report("convoy-counted", f"info {arguments}", **chosen)["variables"]["CONVOY_COSTS"]

    def files(self) -> list[Path]:
        return list(self.home.rglob("*.costs"))

    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_it_is_kept_until_it_is_damaged_or_asked_for(self) -> None:
        measured = self.costs()
        [file] = self.files()
        self.assertRegex(file.name, "counted-.*-Counted-H100")
        self.assertEqual(file.read_text(), measured + "\n")
        edited = measured.replace("multiprocessors=132", "multiprocessors=7")
        file.write_text(edited + "\n")
        self.assertEqual(self.costs(), edited)
        self.assertIn("multiprocessors=132", self.costs(STARPU_CALIBRATE="1"))
        file.write_text(edited[: edited.index(",copy_bytes")])
        self.assertIn("multiprocessors=132", self.costs())

    def test_a_file_that_cannot_be_written_does_no_harm(self) -> None:
        self.costs()
        [file] = self.files()
        file.unlink()
        file.mkdir()
        self.assertNotIn("tensor_flops=6.7e+13", self.costs())

    def test_nothing_is_measured_for_cores_alone_or_for_given_figures(self) -> None:
        self.costs("--device cpu")
        self.assertIn("tensor_flops=6.7e+13", self.costs(CONVOY_COSTS="h100"))
        self.assertIn("gpu_bytes=5e+11", self.costs(CONVOY_COSTS="gpu_bytes=0.5e12"))
        self.assertEqual(self.files(), [])

    def test_bad_figures_are_refused(self) -> None:
        for text in "fast", "gpu_bytes", "gpu_bytes=0", "gpu_bytes=nan", "gpu_bytes=1e9x":
            ended = run("convoy-counted", "info", CONVOY_COSTS=text)
            self.assertEqual(ended.returncode, 2)
            self.assertIn(f"CONVOY_COSTS is '{text}'", ended.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
