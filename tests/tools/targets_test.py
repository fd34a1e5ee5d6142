"""The benchmarks' verdicts, on figures whose right verdict is plain."""

import contextlib
import io
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tools" / "bench" / "peers"))
from results import Figure, Row, print_results


def verdict(target, *cases):
    """The last three cells of the target's row, for (ratio, the peer's seconds) of each case."""
    rows = [Row({"Case": f"c{at}"}, [Figure(target, *case)]) for at, case in enumerate(cases)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        print_results(rows)
    return printed.getvalue().splitlines()[-1].strip("| ").split(" | ")[-3:]


class Verdicts(unittest.TestCase):
    def test_the_geometric_mean_decides(self):
        self.assertEqual(verdict("sddmm", (1, 1), (9, 1)), ["3.00x", "1.00x, c0", "yes"])
        self.assertEqual(verdict("sddmm", (1, 1), (3.61, 1)), ["1.90x", "1.00x, c0", "no"])

    def test_a_slow_case_fails_unless_its_peer_is_quick(self):
        cases = (0.5, 1), (0.5, 0.001), (500, 1)
        self.assertEqual(verdict("sddmm", *cases)[-1], "no: under 0.7x on c0")

    def test_a_goal_that_was_never_reached_fails(self):
        self.assertEqual(verdict("gbdt", (0, 1), (1000, 1))[-1], "no")

    def test_a_ceiling_for_each_case(self):
        self.assertEqual(verdict("gbdt loss", (0.5,), (1.02,))[1:], ["1.02x, c1", "no"])


if __name__ == "__main__":
    unittest.main()
