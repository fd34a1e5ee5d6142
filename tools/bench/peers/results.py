"""The comparisons' rows, the headlines that sum them up, and their places in the manual."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

# A case whose peer is quicker counts in the mean, but is too noisy to be called the worst.
QUICK_SECONDS = 0.005


class Headline(NamedTuple):
    part: str
    work: str
    against: str


HEADLINES = {
    "bulk": Headline(
        "runtime", "Tiny tasks as ranges or trees, first run", "plain StarPU's first run"
    ),
    "starpu": Headline("runtime", "Tiny tasks, first run", "plain StarPU's first run"),
    "tbb": Headline("runtime", "Tiny tasks, first run", "oneTBB's first run"),
    "replay": Headline("runtime", "Tiny tasks, replay", "oneTBB's replay"),
    "openmp": Headline("loops", "Loops with a task for each row or vertex", "OpenMP by hand"),
    "solver": Headline(
        "solver",
        "Solver: analysis, factorization and solve",
        "the fastest of PARDISO, MUMPS, CHOLMOD, UMFPACK and KLU",
    ),
    "spgemm": Headline("spgemm", "Sparse products", "the fastest of MKL, GraphBLAS and SciPy"),
    "kept_plan": Headline("sddmm", "Sampled products, with a kept plan", "PyTorch"),
    "single_call": Headline("sddmm", "Sampled products, one call with its planning", "PyTorch"),
    "spmm": Headline(
        "spmm", "Sparse times dense, with a kept plan", "the faster of MKL and PyTorch"
    ),
    "100 topics": Headline("lda", "100 topics, time to equal perplexity", "tomotopy"),
    "1000 topics": Headline("lda", "1,000 topics, time to equal perplexity", "tomotopy"),
    "gbdt": Headline(
        "gbdt", "Boosted trees, time to equal loss", "the fastest of XGBoost, LightGBM and CatBoost"
    ),
}


class Figure(NamedTuple):
    """Seconds for the same work. Ours are infinite if we never reached the peer's quality."""

    headline: str
    case: str
    ours: float
    theirs: float
    peer: str = ""
    # The peers were stopped, and would have needed longer.
    is_bound: bool = False

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        return times(self.ratio, self.is_bound) if self.ratio else "not reached"


class Row(NamedTuple):
    """The cells go by their headings."""

    cells: dict[str, object]
    figures: list[Figure]


class Case(NamedTuple):
    name: str
    # It is given an empty folder.
    measure: Callable[[Path], list[Row]]


def label(argument: str) -> str:
    """A file's name without its folder and its endings."""
    return Path(argument).name.removeprefix("docword.").split(".")[0]


def times(ratio: float, is_bound: bool = False) -> str:
    return f"{'over ' if is_bound else ''}{ratio:,.{2 if ratio < 10 else 0}f}x"


def line_of(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table_of(rows: list[Row]) -> list[str]:
    if not rows:
        return []
    rule = "|---" + "|--:" * (len(rows[0].cells) - 1) + "|"
    return [line_of(rows[0].cells), rule, *(line_of(row.cells.values()) for row in rows)]


def print_table(rows: Iterable[Row]) -> None:
    """As the rows come."""
    for number, row in enumerate(rows):
        print(*table_of([row])[2 if number else 0 :], sep="\n", flush=True)


def summary_line(key: str, figures: list[Figure], is_complete: bool = True) -> str:
    _, work, against = HEADLINES[key]
    figures = [figure for figure in figures if figure.headline == key]
    if not figures:
        return line_of([work, against, 0, "not measured", "not measured"])
    reached = [figure for figure in figures if figure.ratio]
    mean = "not reached"
    if reached:
        is_bound = any(figure.is_bound for figure in reached)
        mean = times(geometric_mean(figure.ratio for figure in reached), is_bound)
        mean += f" on the {len(reached)} reached" if reached != figures else ""
    slow = [figure for figure in figures if figure.theirs > QUICK_SECONDS or not figure.ratio]
    worst = min(slow or figures, key=lambda figure: figure.ratio)
    where = worst.case + (f" ({worst.peer})" if worst.peer else "")
    cases = f"{len(figures)}{'' if is_complete else ', incomplete'}"
    return line_of([work, against, cases, mean, f"{worst}, {where}"])


def summary_table(lines: Iterable[str], machine: str) -> str:
    headings = line_of(["Work", "Against", "Cases", "Geometric mean", "Worst case"])
    return "\n".join([headings, "|---|---|--:|--:|---|", *lines, "", f"Measured on {machine}."])


def merged_summary(older: str, lines: dict[str, str], machine: str) -> str:
    """Every headline: its new line, or else its older one if that is from the same machine."""
    kept = older.splitlines() if f"Measured on {machine}." in older else []

    def line(key: str) -> str:
        same = (line for line in kept if line.startswith(line_of(HEADLINES[key][1:])))
        return lines.get(key) or next(same, summary_line(key, []))

    return summary_table(map(line, HEADLINES), machine)


def rewrite(page: Path, mark: str, change: Callable[[str], str]) -> None:
    """Changes what stands between <!-- race: MARK --> and <!-- end -->."""
    text = page.read_text()
    place = re.search(f"<!-- race: {mark} -->(.*?)<!-- end -->", text, re.S)
    if not place:
        raise ValueError(f"{page} has no place marked '{mark}'")
    page.write_text(f"{text[: place.start(1)]}\n\n{change(place[1])}\n\n{text[place.end(1) :]}")
