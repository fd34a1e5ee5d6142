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
def grid(side):
    import scipy.sparse
    line = scipy.sparse.diags([-1.0, 2.5, -1.2], [-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line, format="csr")
def wakes_workers():
    A = grid(150)
    return np.allclose(convoy.linalg.spsolve(A, A @ np.ones(22500), ordering="dissection"), 1)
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


@pytest.mark.parametrize("before", ["pass", "wakes_workers(); convoy.stop()", "wakes_workers()"])
def test_a_forked_child_works(before):
    script = f"""
        {before}
        if os.fork() == 0:
            print(solves(), wakes_workers())
            raise SystemExit
        assert os.wait()[1] == 0 and solves()
    """
    assert run(script) == "True True"


def test_pools_use_what_their_parent_made():
    script = """
        import multiprocessing, joblib
        from convoy.linalg import BatchFactorization, Factorization, Product, SampledProduct
        from convoy.linalg import SparsePlan, splu
        A, U = grid(60), np.ones((3600, 2))
        factors, batch, product = splu(A), BatchFactorization([A]), Product(A, A)
        sampled, plan = SampledProduct(A), SparsePlan(A)
        counts = np.kron(np.eye(2, dtype=int), np.full((20, 4), 3))
        def models():
            topics = convoy.LDA(2, max_iter=5, random_state=1).fit_transform(counts)
            return topics, convoy.GBDTRegressor(3).fit(counts, topics).predict(counts)
        expected = models()

        def works(scale):
            b = A @ U[:, 0]
            assert np.allclose(factors.solve(b), 1) and np.allclose(batch.solve([b]), 1)
            assert abs(product.refill(scale * A, A) - scale * A @ A).max() < 1e-12
            assert np.allclose(sampled.values(U, U), 2) and np.allclose(plan.spmm(U), A @ U)
            return all(map(np.allclose, models(), expected))

        sides = [scale * A @ U[:, 0] for scale in range(6)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all(pool.map(works, [1, 2]))
            assert np.allclose(np.transpose(pool.map(factors.solve, sides)), range(6))
        for backend in "loky", "multiprocessing", "threading":
            with joblib.Parallel(2, backend, max_nbytes=1000) as parallel:
                for scale in 1, 2:
                    factors.refactorize(scale * A)
                    found = parallel(joblib.delayed(factors.solve)(b) for b in sides)
                    assert np.allclose(scale * np.transpose(found), range(6))
        factors.refactorize(A)
        print(works(3))
    """
    assert run(script) == "True"


def test_a_child_factorizes_again_where_its_parents_runtime_cannot_go_on():
    script = """
        A = grid(20)
        factors, batch = convoy.linalg.splu(A), convoy.linalg.BatchFactorization([A])
        product, b = convoy.linalg.Product(A, A), A @ np.ones(400)
        factors.refactorize(2 * A)

        def check_in_child(first):
            if os.fork() == 0:
                first()
                is_right = np.allclose(factors.solve(b), 0.5) and np.allclose(batch.solve([b]), 1)
                print(is_right, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0

        def start_anew():
            convoy.start(device="cpu")
            try:
                product.refill(A, A)
            except convoy.ConvoyError as error:
                print("make it again" in str(error))

        check_in_child(start_anew)
        convoy.LDA(2, max_iter=1).fit(np.ones((3, 3), int))
        threading.Thread(target=endless, daemon=True).start()
        time.sleep(0.2)
        check_in_child(lambda: None)
        os._exit(0)
    """
    assert run(script).split() == ["True"] * 3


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
