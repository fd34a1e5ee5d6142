"""product_budget_test.py CONVOY_COUNTED: the counts of a 27-point stencil's square on an H100."""

import itertools
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from inputs import write_lines

PROGRAM = sys.argv[1]
SIDE = 24
ROWS = SIDE**3


def write_box_stencil(path: str) -> int:
    """Returns its number of entries."""
    near = [(i, j) for i in range(SIDE) for j in range(SIDE) if abs(i - j) <= 1]
    entries = [
        f"{(i * SIDE + j) * SIDE + k + 1} {(x * SIDE + y) * SIDE + z + 1} 1"
        for (i, x), (j, y), (k, z) in itertools.product(near, repeat=3)
    ]
    head = f"%%MatrixMarket matrix coordinate real general\n{ROWS} {ROWS} {len(entries)}"
    write_lines(path, [head, *entries])
    return len(entries)


def bytes_of(entries: int) -> int:
    return 8 * ROWS + 12 * entries


class Budget(unittest.TestCase):
    def test_only_operands_and_result_move(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            matrix = str(Path(folder) / "a.mtx")
            operands = 2 * bytes_of(write_box_stencil(matrix))
            command = [PROGRAM, "spgemm", matrix, matrix, "--device", "cuda", "--json"]
            report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        gpu, result = report["gpu"], bytes_of(report["nonzeros"])
        self.assertEqual(report["nonzeros"], (5 * SIDE - 6) ** 3)
        self.assertEqual(report["cuda_tasks"], report["tasks"])
        self.assertLessEqual(gpu["bytes_to_device"], 1.05 * operands)
        self.assertLessEqual(gpu["bytes_from_device"], 1.05 * result)
        self.assertLessEqual(gpu["bytes"], 1.25 * (operands + result))
        self.assertEqual((gpu["launches"], gpu["pageable_bytes"]), (2, 0))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
