"""Times Convoy against MUMPS inside PETSc and Ipopt, whose programs know of neither."""

import argparse
import json
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from results import Row, rewrite, table_of, times

ROOT = Path(__file__).resolve().parents[3]
Result = dict[str, Any]

IPOPT_CASES = {"plate": 80, "cube": 14, "torsion": 90, "slalom": 2000, "power": 36}
PETSC_CASES = {
    "Poisson, 500²": "-side 500",
    "Poisson, 40³": "-side 40 -dimensions 3",
    "Stokes, 200²": "-stokes -side 200",
    "Stokes, 20³": "-stokes -side 20 -dimensions 3",
}


def result_of(command: list[str], variables: dict[str, str], folder: str | None = None) -> Result:
    done = subprocess.run(
        command, env=os.environ | variables, cwd=folder, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    result: Result = json.loads(re.sub(r"-?\b(inf|nan)\b", "NaN", done.stdout.splitlines()[-1]))
    return result | {"output": done.stdout}


class Hosts:
    def __init__(self, build: Path) -> None:
        self.build = build

    def ipopt(
        self, solver: str, problem: str, size: int, *options: str, **variables: str
    ) -> Result:
        """The solver is mumps or convoy."""
        if solver == "convoy":
            solver = "ma97"
            variables["LD_LIBRARY_PATH"] = str(self.build / "lib/convoy/ipopt")
        with tempfile.TemporaryDirectory() as folder:
            lines = [f"linear_solver {solver}", "print_level 0", "sb yes", *options]
            Path(folder, "ipopt.opt").write_text("\n".join(lines) + "\n")
            command = [str(self.build / "bin/ipopt-problems"), problem, str(size)]
            return result_of(command, variables, folder)

    def petsc(
        self, solver: str, ranks: int, options: str, *for_mpiexec: str, **variables: str
    ) -> Result:
        """The solver is mumps, convoy or preloaded."""
        plugin = self.build / "lib/convoy/petsc/libconvoy_petsc.so"
        cache = (self.build / "CMakeCache.txt").read_text()
        mpiexec = cache.partition("\nMPIEXEC_EXECUTABLE:")[2].partition("=")[2].splitlines()[0]
        command = [str(ROOT / "tools/bench/launch"), mpiexec, str(ranks), *for_mpiexec]
        command += ["env", f"LD_PRELOAD={plugin}"] if solver == "preloaded" else []
        command += [str(self.build / "bin/petsc-problems"), *options.split()]
        command += ["-dll_append", str(plugin)] if solver == "convoy" else []
        # With less room for delayed pivots, it fails on the saddle points.
        command += ["-mat_mumps_icntl_14", "200"] if solver == "mumps" else []
        command += ["-pc_factor_mat_solver_type", "mumps" if solver == "mumps" else "convoy"]
        return result_of(command, variables)


def fault_of(ours: Result, theirs: Result) -> str:
    """Empty if Convoy has reached MUMPS's answer, in no more iterations."""
    if ours["status"] != theirs["status"]:
        return f"status {ours['status']} against {theirs['status']}"
    if ours["iterations"] > theirs["iterations"]:
        return f"{ours['iterations']} iterations against {theirs['iterations']}"
    for key, tolerance in ("objective", 1e-8), ("checksum", 1e-6):
        if key in ours and not math.isclose(ours[key], theirs[key], rel_tol=tolerance):
            return f"{key} {ours[key]} against {theirs[key]}"
    return ""


def fastest(results: list[Result]) -> Result:
    return min((one for one in results if one["status"] == 0), key=lambda one: one["seconds"])


def compared(ours: Result, theirs: Result) -> str:
    if fault := fault_of(ours, theirs):
        raise RuntimeError(fault)
    return f"{ours['seconds']:.2f}, {times(theirs['seconds'] / ours['seconds'])}"


def race_ipopt(hosts: Hosts) -> Iterator[Row]:
    for problem, size in IPOPT_CASES.items():
        variants = [
            hosts.ipopt("mumps", problem, size),
            hosts.ipopt("mumps", problem, size, "mumps_pivot_order 6", OPENBLAS_NUM_THREADS="1"),
        ]
        theirs = fastest(variants)
        ours = hosts.ipopt("convoy", problem, size)
        cells = {
            "Problem": problem,
            "Variables": f"{ours['variables']:,}",
            "Constraints": f"{ours['constraints']:,}",
            "Iterations, MUMPS's": f"{ours['iterations']}, {theirs['iterations']}",
            "MUMPS, s": f"{theirs['seconds']:.2f}",
            "Convoy, s": compared(ours, theirs),
        }
        yield Row(dict(cells), [])


def race_petsc(hosts: Hosts) -> Iterator[Row]:
    for name, problem in PETSC_CASES.items():
        for ranks in 1, 4:
            options = f"{problem} -pc_type cholesky"
            threads = {"OPENBLAS_NUM_THREADS": "1"} if ranks > 1 else {}
            orderings = [f"{options} -mat_mumps_icntl_7 {number}" for number in (7, 2)]
            theirs = fastest([hosts.petsc("mumps", ranks, one, **threads) for one in orderings])
            ours = hosts.petsc("preloaded", ranks, options, STARPU_NCPU="")
            options += " -mat_convoy_distribute"
            shared = hosts.petsc("preloaded", ranks, options, **threads) if ranks > 1 else None
            cells = {
                "Problem": name,
                "Unknowns": f"{ours['unknowns']:,}",
                "Ranks": str(ranks),
                "Iterations, MUMPS's": f"{ours['iterations']}, {theirs['iterations']}",
                "MUMPS, s": f"{theirs['seconds']:.2f}",
                "Convoy, s": compared(ours, theirs),
                "Made to distribute, s": compared(shared, theirs) if shared else "",
            }
            yield Row(dict(cells), [])


def main() -> None:
    races = {"petsc": race_petsc, "ipopt": race_ipopt}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=races)
    parser.add_argument("--write", action="store_true", help="into docs/solver-benchmarks.md")
    arguments = parser.parse_args()
    table = "\n".join(table_of(list(races[arguments.host](Hosts(ROOT / "build")))))
    print(table)
    if arguments.write:
        rewrite(ROOT / "docs/solver-benchmarks.md", arguments.host, lambda _: table)


if __name__ == "__main__":
    main()
