"""What Convoy does to the process that it is in. Each case has one of its own."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, threading, time
import numpy as np
import convoy
def solves():
    return convoy.linalg.spsolve([[2.0, 1], [0, 4]], [4, 8]).tolist() == [1, 2]
def endless():
    convoy.LDA(50, max_iter=10**9).fit(np.ones((300, 300), int))
"""


def run(script, launcher=()):
    command = [*launcher, sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_importing_starts_nothing():
    script = """
        import convoy.linalg
        convoy.LDA(), convoy.GBDTRegressor()
        print("starpu" in open("/proc/self/maps").read())
    """
    assert run(script) == "False"


def test_idle_workers_sleep():
    script = """
        assert solves()
        def states():
            tasks = [f"/proc/self/task/{task}/stat" for task in os.listdir("/proc/self/task")]
            return [open(task).read().rpartition(")")[2].split()[0] for task in tasks]
        time.sleep(1)
        print(len(states()) > 1, {states().count("R") for _ in range(20)})
    """
    assert run(script) == "True {1}"


def test_other_threads_run_and_ctrl_c_interrupts():
    script = """
        assert solves()
        convoy.LDA()
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            endless()
        except KeyboardInterrupt:
            print("interrupted", solves())
    """
    assert run(script) == "interrupted True"


def test_threads_take_turns():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        print(all(ThreadPoolExecutor(4).map(lambda _: solves(), range(40))))
    """
    assert run(script) == "True"


@pytest.mark.parametrize(
    ("before", "answer"),
    [("pass", "True"), ("solves(); convoy.stop()", "True"), ("solves()", "do not survive a fork")],
)
def test_a_forked_child_works_or_raises(before, answer):
    script = f"""
        {before}
        if os.fork() == 0:
            try:
                print(solves())
            except convoy.ConvoyError as error:
                print(error)
            raise SystemExit
        assert os.wait()[1] == 0 and solves()
    """
    assert answer in run(script)


def test_objects_end_with_their_runtime(tmp_path):
    script = f"""
        convoy.start(trace="{tmp_path}/trace.json")
        factors = convoy.linalg.Factorization([[2.0]])
        convoy.stop()
        try:
            factors.solve([1])
        except convoy.ConvoyError as error:
            print(error)
    """
    assert "convoy.stop()" in run(script)
    assert "factorize" in (tmp_path / "trace.json").read_text()


def test_a_communicator_shares_the_work(launcher):
    script = """
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        convoy.start(comm=world.Split(world.rank // 2))
        found = world.gather((convoy.info()["ranks"], solves()))
        if world.rank == 0:
            print(found)
    """
    assert run(script, launcher) == "[(2, True), (2, True), (1, True)]"
