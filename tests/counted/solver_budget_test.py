"""solver_budget_test.py CONVOY_COUNTED: a 100³ Laplacian's counts on an H100 get no worse.

Each limit is a few percent above today's figure in docs/benchmarks.md. Lower it with the figure.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from inputs import write_grid

PROGRAM = sys.argv[1]
MIB = 1 << 20


def solve(side, *arguments, gpu_bytes=None):
    limit = {"STARPU_LIMIT_CUDA_MEM": str(int(gpu_bytes / MIB))} if gpu_bytes else {}
    with tempfile.TemporaryDirectory() as folder:
        matrix = str(Path(folder) / "grid.mtx")
        write_grid(matrix, side)
        command = [PROGRAM, "solve", matrix, "--device", "cuda", "--json", *arguments]
        run = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | limit)
        return json.loads(run.stdout)


class Budget(unittest.TestCase):
    def check_limits(self, counts, **limits):
        for name, limit in limits.items():
            with self.subTest(name):
                self.assertLessEqual(counts[name], limit)

    def test_cholesky_of_a_million_unknowns(self):
        result = solve(100)
        gpu, phases = result["gpu"], result["gpu"]["phases"]
        print(json.dumps({**gpu, "kernels": None}))
        self.assertEqual((result["method"], result["fallbacks"]), ("cholesky", 0))
        self.assertEqual(result["cuda_tasks"], result["tasks"])
        self.assertLessEqual(result["backward_error"], 1e-14)
        self.assertGreaterEqual(phases["factorize"]["tensor_share"], 0.98)
        self.check_limits(gpu, library_calls=0, allocations=12, pageable_bytes=0)
        self.check_limits(
            phases["factorize"], launches=370, floor_seconds=0.057, bytes_to_device=162 * MIB
        )
        # Whether one step of refinement follows depends on the processor's rounding.
        steps = 1 + result["refinement_steps"]
        self.assertLessEqual(steps, 2)
        self.check_limits(
            phases["solve"],
            launches=405 * steps,
            floor_seconds=0.0115 * steps,
            host_waits=steps + 1,  # The last is for x.
            bytes_from_device=1.05 * 8 * result["rows"],
        )

    def test_a_repeat_allocates_nothing_and_moves_only_its_operands(self):
        side = 24
        twice, thrice = (solve(side, "--repeat", count)["gpu"] for count in "23")
        vector = 8 * side**3
        self.check_limits(
            {name: thrice[name] - twice[name] for name in twice if isinstance(twice[name], int)},
            allocations=0,
            bytes_to_device=1.05 * (7 * vector + vector),
            bytes_from_device=1.05 * vector,
        )

    def test_the_predicted_memory_is_what_keeps_the_factors_on_the_gpu(self):
        predicted = solve(36)["gpu_memory_bytes"]
        roomy, tight = (solve(36, gpu_bytes=share * predicted)["gpu"] for share in (1.3, 0.55))
        self.assertLessEqual(roomy["bytes_from_device"], MIB)  # That is x.
        self.assertGreater(tight["bytes_from_device"], MIB)

    def test_factors_larger_than_the_gpu_stream_through_it(self):
        result = solve(44, "--method", "lu", gpu_bytes=100 * MIB)
        factors, phases = 8 * result["factor_nonzeros"], result["gpu"]["phases"]
        self.assertGreater(factors, 220 * MIB)
        self.assertEqual(result["cuda_tasks"], result["tasks"])
        self.assertLessEqual(result["backward_error"], 1e-14)
        self.check_limits(
            phases["factorize"], bytes_from_device=1.5 * factors, bytes_to_device=0.8 * factors
        )
        steps = 1 + result["refinement_steps"]
        self.check_limits(phases["solve"], bytes_to_device=2.3 * factors * steps)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
