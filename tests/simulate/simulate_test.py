"""simulate_test.py BIN [CLASS...]: convoy simulate beside arithmetic and beside real ranks."""

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from inputs import write_grid, write_lines

PROGRAMS = Path(sys.argv.pop(1)).resolve()
MIB = 1 << 20
LINK_BYTES = 25e9
WORKLOADS = {
    "solve": "solve flow.mtx -o out.csv",
    "spgemm": "spgemm flow.mtx flow.mtx -o out.mtx",
    "sddmm": "sddmm flow.mtx x.mtx x.mtx -o out.mtx",
    "lda": "lda train words.ldac --topics 4 --iterations 3 -o model",
    "gbdt": "gbdt train table.csv --targets y --rounds 2 --depth 3 -o model",
}


def setUpModule() -> None:
    os.chdir(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    os.symlink(PROGRAMS, "bin")
    draw = random.Random(1)
    write_grid("flow.mtx", 12, 0.25)
    head = f"%%MatrixMarket matrix array real general\n{12**3} 4"
    write_lines("x.mtx", [head, *(str(draw.randint(-9, 9)) for _ in range(12**3 * 4))])
    documents = (sorted(draw.sample(range(60), 10)) for _ in range(30))
    write_lines("words.ldac", ("10 " + " ".join(f"{w}:2" for w in words) for words in documents))
    rows = ((draw.random(), draw.random()) for _ in range(300))
    write_lines("table.csv", ["a,b,y", *(f"{a},{b},{a * b + a}" for a, b in rows)])


def run(line: str, ranks: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
    launcher = [*os.environ["CONVOY_LAUNCHER"].split(":"), str(ranks)] if ranks else []
    return subprocess.run(
        [*launcher, *shlex.split(line)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=200,
    )


def output(line: str, ranks: int = 0, **variables: str) -> str:
    ended = run(line, ranks, **variables)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def report(ranks: int, line: str, **machine: float) -> Any:
    Path("machine.json").write_text(json.dumps(machine))
    start = f"bin/convoy simulate --ranks {ranks} --machine machine.json --json"
    return json.loads(output(f"{start} {line}"))


def on_cores(ranks: int, line: str, **machine: float) -> Any:
    return report(ranks, f"--gpus-per-rank 0 {line}", **machine)["simulated"]


def job_seconds(ranks: int, job: str, **machine: float) -> float:
    figures = on_cores(ranks, f"--shapes-only bin/known-jobs {job}", **machine)
    return float(figures["seconds_without_host_code"]["job"])


def trace_events(path: str) -> Any:
    return json.loads(Path(path).read_text())["traceEvents"]


def sent_by_rank(figures: Any) -> list[tuple[int, int]]:
    totals = (rank["total"] for rank in figures["per_rank"])
    return [(total["messages"], total["bytes_sent"]) for total in totals]


class Case(unittest.TestCase):
    def assert_near(self, found: float, expected: float, share: float = 0.02) -> None:
        self.assertAlmostEqual(found, expected, delta=share * expected)


class Times(Case):
    def test_a_ring_in_order_has_the_links_to_itself(self) -> None:
        size = 500 * MIB
        self.assert_near(job_seconds(9, f"shift {size}", nodes_per_switch=2), size / LINK_BYTES)
        self.assert_near(job_seconds(3, f"shift {size}", link_bytes=1e9), size / 1e9)

    def test_shuffled_ranks_meet_in_a_thin_tree(self) -> None:
        size = 500 * MIB
        line = f"--shapes-only bin/known-jobs shift {size}"
        figures = on_cores(16, line, ranks_per_node=1, oversubscription=8)
        self.assertGreater(figures["seconds_shuffled"]["job"], 2 * size / LINK_BYTES)
        self.assert_near(figures["seconds_without_host_code"]["job"], size / LINK_BYTES)

    def test_senders_share_the_link_of_their_receiver(self) -> None:
        seconds = job_seconds(7, f"to-first {MIB}", link_bytes=1e8)
        self.assert_near(seconds, 6 * MIB / 1e8)

    def test_batches_take_twice_their_cost_on_the_cores_that_are_left(self) -> None:
        self.assert_near(job_seconds(1, "tasks 16"), 0.02)
        self.assert_near(job_seconds(2, "tasks 16"), 0.04)
        self.assert_near(job_seconds(2, "tasks 16", cores_per_rank=4, floor_factor=1), 0.04)
        self.assert_near(job_seconds(1, "tasks 16", core_speed=4), 0.005)

    def test_a_chain_through_the_ranks_adds_up(self) -> None:
        self.assert_near(job_seconds(5, "relay 10"), 5 * 0.02)
        # Four messages, and two meetings of three rounds, each over two links. The first meeting
        # comes before the work, and the second after it.
        self.assert_near(job_seconds(5, "relay 10", link_seconds=0.01), 5 * 0.02 + 10 * 0.02)

    def test_host_code_counts_apart(self) -> None:
        for job, seconds in ("host 40", 0.02), ("parallel 10", 0.01):
            figures = on_cores(2, f"bin/known-jobs {job}", host_speed=2, cores_per_rank=4)
            self.assertGreaterEqual(figures["seconds"]["job"], seconds)
            self.assertGreaterEqual(figures["phases"]["job"]["host_seconds"], seconds)
            self.assertLess(figures["seconds_without_host_code"]["job"], 1e-4)


class Memory(Case):
    def test_each_rank_has_its_own_peak(self) -> None:
        figures = on_cores(3, "bin/known-jobs memory 40")
        for rank, phases in enumerate(figures["per_rank"]):
            self.assert_near(phases["job"]["peak_bytes"], 40 * MIB * (rank + 1), 0.1)
        self.assertEqual(figures["peak_bytes"], figures["per_rank"][2]["total"]["peak_bytes"])

    def test_shapes_need_none(self) -> None:
        figures = on_cores(32, "--shapes-only bin/known-jobs memory 64")  # 33 GiB in all.
        self.assert_near(figures["peak_bytes"], 32 * 64 * MIB)

    def test_shapes_give_the_same_messages(self) -> None:
        for line in "bin/heat 128 4", "solve flow.mtx":
            phase = "steps" if "heat" in line else "factorize"
            whole, shapes = (
                on_cores(3, f"--until {phase} {flag} {line}") for flag in ("", "--shapes-only")
            )
            self.assertEqual(sent_by_rank(shapes), sent_by_rank(whole))
            self.assertGreater(whole["phases"][phase]["bytes_sent"], 0)
            self.assertNotIn("solve", whole["seconds"])


class Files(Case):
    def test_no_command_writes_or_removes_a_file(self) -> None:
        older = dict.fromkeys(("out.mtx", "model.checkpoint"), "older")
        for name, text in older.items():
            Path(name).write_text(text)
            self.addCleanup(os.remove, name)
        Path("machine.json").touch()
        before = sorted(os.listdir())
        for line in *WORKLOADS.values(), WORKLOADS["lda"] + " --checkpoint-every 1", "info":
            with self.subTest(line):
                self.assertEqual(report(3, line)["ranks"], 3)
                self.assertEqual(sorted(os.listdir()), before)
                self.assertEqual({name: Path(name).read_text() for name in older}, older)

    def test_the_trace_opens_and_says_that_it_is_simulated(self) -> None:
        figures = json.loads(
            output("bin/convoy simulate --ranks 5 solve flow.mtx --trace run.json --json")
        )["simulated"]
        ended = run("bin/convoy trace summary run.json --json")
        self.assertIn("simulated", ended.stderr)
        summary = json.loads(ended.stdout)
        self.assertEqual(summary["ranks"], 5)
        self.assertGreaterEqual(summary["makespan"] + 1e-6, figures["seconds"]["total"])
        self.assertGreater(summary["critical_path"]["seconds"], 0)
        output("bin/convoy trace report run.json -o run.html")
        self.assertIn("run.json (simulated)", Path("run.html").read_text())

    def test_a_script_may_start_the_program(self) -> None:
        write_lines("job.sh", ["#!/bin/sh", "ls", "bin/known-jobs tasks $1 || exit 9"])
        os.chmod("job.sh", 0o755)
        self.assertEqual(report(3, "./job.sh 5")["tasks"], 3 * 5)

    def test_the_text_has_each_phase_and_rank(self) -> None:
        text = output("bin/convoy simulate --ranks=2 solve flow.mtx")
        self.assertRegex(text, r"(?s)in order +shuffled.*\nfactorize .*\nrank .*\n0 .*\n1 ")


class Errors(Case):
    def test_mistakes_are_named_once(self) -> None:
        write_lines("typo.json", ['{"link_byte": 1e9}'])
        write_lines("range.json", ['{"ranks_per_node": 0.5}'])
        write_lines("broken.json", ["{", "link"])
        write_lines("zero.mtx", ["%%MatrixMarket matrix coordinate real general", "2 2 1", "1 1 1"])
        matrix = Path("flow.mtx").read_text()
        for line, status, words in [
            ("--ranks 2", 2, "name what to simulate"),
            ("solve flow.mtx", 2, "--ranks is required"),
            ("--ranks 0 info", 2, "0 is not from 1"),
            ("--ranks 2 --machine typo.json info", 2, "has no 'link_byte'"),
            ("--ranks 2 --machine range.json info", 2, "must be a whole number from 1"),
            ("--ranks 2 --machine broken.json info", 2, "broken.json:2"),
            ("--ranks 4 solve absent.mtx", 2, "absent.mtx"),
            ("--ranks 4 solve", 2, "A is required"),
            ("--ranks 2 solve zero.mtx", 3, "singular"),
            ("--ranks 2 --gpus-per-rank 0 info --device cuda", 2, "no GPU"),
            ("--ranks 2 --until factorise solve flow.mtx", 2, "phases are: total, read"),
            ("--ranks 2 --trace flow.mtx solve flow.mtx", 2, "would replace the input"),
            ("--ranks 2 ./absent", 2, "cannot run ./absent"),
            ("--ranks 2 /bin/true", 2, "made no Runtime"),
            ("--ranks 3 bin/known-jobs die 1", 1, "rank 1 was killed"),
            ("--ranks 3 bin/known-jobs vanish 2", 1, "rank 2 has exited"),
        ]:
            with self.subTest(line):
                ended = run(f"bin/convoy simulate {line}")
                self.assertEqual((ended.returncode, ended.stdout), (status, ""), ended.stderr)
                self.assertRegex(ended.stderr, rf"\Aconvoy: .*{words}.*\n\Z")
        self.assertEqual(Path("flow.mtx").read_text(), matrix)

    def test_a_failed_task_ends_all_ranks(self) -> None:
        ended = run("bin/convoy simulate --ranks 3 bin/known-jobs fail 1")
        self.assertEqual(ended.returncode, 1)
        self.assertIn("failed on rank 1: it was told to fail", ended.stderr)


class Gpus(Case):
    def test_launches_floors_and_copies_are_those_of_the_counted_gpu(self) -> None:
        for name in "solve", "spgemm", "gbdt":
            with self.subTest(name):
                line = f"{WORKLOADS[name]} --device cuda"
                counted = json.loads(output(f"bin/convoy-counted {line} --json"))
                simulated = report(1, f"{line} --trace one.json", cores_per_rank=3, floor_factor=1)
                for key in "tasks", "cuda_tasks", "launches":
                    self.assertEqual(simulated[key], counted[key], key)
                events, gpu = trace_events("one.json"), counted["gpu"]
                # Each batch's program goes up, and its status comes back.
                batches = [event["args"] for event in events if "fill" in event.get("args", {})]
                programs = sum(batch["gpu"]["bytes_to_device"] for batch in batches)
                round_trips = 6e-6 * len(batches) + programs / 50e9
                seconds = simulated["simulated"]["gpu_seconds"] - round_trips
                self.assert_near(seconds, gpu["kernel_seconds"], 0.05)
                copied = sum(event["args"]["bytes"] for event in events if event["name"] == "copy")
                both_ways = gpu["bytes_to_device"] + gpu["bytes_from_device"]
                self.assert_near(copied + programs, both_ways, 0.05)

    def test_a_stencil_is_bound_by_memory_and_scales(self) -> None:
        line = "--device cuda --shapes-only --until steps bin/heat 512 10"
        one, many = (report(ranks, line)["simulated"] for ranks in (1, 9))
        floor = 10 * 16 * 512**3 / 3e12
        self.assert_near(one["seconds_without_host_code"]["steps"], 2 * floor, 0.1)
        self.assert_near(many["seconds_without_host_code"]["steps"], 2 * floor, 0.1)
        self.assertEqual(many["phases"]["steps"]["bytes_sent"], 10 * 2 * 8 * 512**2)
        self.assert_near(many["gpu_peak_bytes"], 2 * 8 * 512**3)

    def test_fewer_multiprocessors_make_a_lone_block_faster(self) -> None:
        line = "bench sweeps --documents 1 --words 2 --topics 60000 --device cuda"
        many, few = (report(1, line, gpu_multiprocessors=count) for count in (132, 33))
        self.assertLess(few["simulated"]["gpu_seconds"], many["simulated"]["gpu_seconds"] / 2)

    def test_two_gpus_share_the_work(self) -> None:
        line = "--device cuda --shapes-only --until steps --trace two.json bin/heat 512 2"
        report(2, f"--gpus-per-rank 2 {line}")
        events = trace_events("two.json")
        lanes = {(event["pid"], event["tid"]) for event in events if "launches" in str(event)}
        self.assertEqual(len(lanes), 4)

    def test_results_are_right_and_a_full_gpu_is_named(self) -> None:
        Path("small.json").write_text('{"gpu_memory": 1e9}')
        output("bin/convoy simulate --ranks 3 --device cuda bin/heat 24")
        ended = run(
            "bin/convoy simulate --ranks 2 --machine small.json --shapes-only --until steps "
            "--device cuda bin/heat 512 2"
        )
        self.assertRegex(ended.stderr, r"a GPU would hold 2\.\d+ GiB and has room for 0\.838")


class RealRanks(Case):
    """The launcher gives each rank one CPU worker."""

    def test_commands_send_the_same(self) -> None:
        dissected = WORKLOADS["solve"] + " --ordering dissection"
        cases = [(3, line) for line in WORKLOADS.values()] + [(16, dissected)]
        for ranks, line in cases:
            with self.subTest(line, ranks=ranks):
                real = json.loads(output(f"bin/convoy {line} --device cpu --json", ranks))
                simulated = report(ranks, f"{line} --device cpu", cores_per_rank=1)
                self.assertGreater(real["messages"], 0)
                for key in "tasks", "messages", "bytes_sent":
                    self.assertEqual(simulated[key], real[key], key)

    def test_each_rank_sends_the_same(self) -> None:
        for ranks in 2, 7:
            lines = output("bin/known-jobs uneven 100000", ranks).splitlines()
            real = sorted(tuple(map(int, line.split())) for line in lines)
            figures = on_cores(ranks, "bin/known-jobs uneven 100000", cores_per_rank=1)
            self.assertEqual(sent_by_rank(figures), [counts[1:] for counts in real])

    def test_messages_whose_length_a_task_sets(self) -> None:
        output("bin/breadth_first_search 8", 3, CONVOY_TRACE="real.json", CONVOY_DEVICE="cpu")
        events = trace_events("real.json")
        sends = [event for event in events if (event["name"], event["ph"]) == ("send", "b")]
        sizes = [[e["args"]["bytes"] for e in sends if e["pid"] == rank] for rank in range(3)]
        figures = on_cores(3, "bin/breadth_first_search 8", cores_per_rank=1)
        self.assertEqual(sent_by_rank(figures), [(len(own), sum(own)) for own in sizes])


class RealRanksWithGpus(Case):
    def test_commands_send_the_same_as_counted_gpus(self) -> None:
        for name in "solve", "spgemm":
            with self.subTest(name):
                line = f"{WORKLOADS[name]} --device cuda"
                real = json.loads(output(f"bin/convoy-counted {line} --json", 2))
                simulated = report(2, line, cores_per_rank=2)
                for key in "tasks", "cuda_tasks", "launches", "messages", "bytes_sent":
                    self.assertEqual(simulated[key], real[key], key)


unittest.main()
