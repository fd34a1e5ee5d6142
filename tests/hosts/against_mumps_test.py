"""against_mumps_test.py BUILD_FOLDER CLASS: unchanged programs reach MUMPS's answers with Convoy."""

import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools/bench/peers"))
from compare_hosts import Hosts, fault_of

HOSTS = Hosts(Path(sys.argv.pop(1)))


class Ipopt(unittest.TestCase):
    def agree(self, problem, size, *options):
        ours = HOSTS.ipopt("convoy", problem, size, "ma97_print_level 1", *options)
        self.assertIn("Convoy", ours["output"])
        self.assertEqual(fault_of(ours, HOSTS.ipopt("mumps", problem, size)), "")
        return ours

    def test_problems_with_inequalities(self):
        for case in ("plate", 20), ("cube", 7), ("torsion", 20), ("slalom", 200), ("power", 9):
            with self.subTest(case):
                self.assertEqual(self.agree(*case)["status"], 0)

    def test_the_inertia_corrects_an_indefinite_hessian(self):
        for order in "auto", "amd", "metis", "best", "matched-amd":
            with self.subTest(order):
                ours = self.agree("wells", 100, f"ma97_order {order}", "ma97_scaling mc64")
                self.assertGreater(ours["corrected_iterations"], 0)

    def test_singular_systems_are_reported_and_then_perturbed(self):
        ours = self.agree("repeated", 20)
        self.assertEqual(ours["status"], 0)
        self.assertIn("singular", ours["output"])

    def test_systems_that_stay_singular_end_with_ipopts_status(self):
        options = "jacobian_regularization_value 1e-300", "max_hessian_perturbation 1e-3"
        self.assertIn(HOSTS.ipopt("convoy", "repeated", 20, *options)["status"], (-2, -3))

    def test_the_restoration_phase_has_a_solver_of_its_own(self):
        infeasible = 2
        self.assertEqual(HOSTS.ipopt("convoy", "infeasible", 20)["status"], infeasible)


class Petsc(unittest.TestCase):
    def agree(self, problem):
        theirs = HOSTS.petsc("mumps", 1, problem)
        self.assertEqual(theirs["status"], 0)
        for solver, ranks, workers, words in (
            ("convoy", 1, "1", "on one rank"),
            ("convoy", 4, "1", "gathered on the first rank, since MPI lacks MPI_THREAD_MULTIPLE"),
            ("preloaded", 4, "1", "distributed over 4 ranks"),
            ("preloaded", 4, "", "gathered on the first rank; CPU"),
        ):
            with self.subTest(solver=solver, ranks=ranks, workers=workers):
                ours = HOSTS.petsc(solver, ranks, f"{problem} -ksp_view", STARPU_NCPU=workers)
                self.assertIn(words, ours["output"])
                self.assertEqual(fault_of(ours, theirs), "")
                self.assertLess(ours["residual"], 1e-9)

    def test_the_first_rank_has_the_cores_of_those_that_wait(self):
        def workers(ranks, launcher=()):
            options = "-side 20 -pc_type lu -ksp_view"
            output = HOSTS.petsc("convoy", ranks, options, *launcher, STARPU_NCPU="")["output"]
            return int(output.partition("CPU workers: ")[2].split()[0])

        ranks = min(2, workers(1))
        self.assertEqual(workers(ranks, ("--bind-to", "core")), ranks)

    def test_poisson(self):
        self.agree("-dimensions 3 -side 22 -pc_type cholesky")

    def test_stokes(self):
        self.agree("-stokes -side 60 -pc_type lu")


unittest.main()
