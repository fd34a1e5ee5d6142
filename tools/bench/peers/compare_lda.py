"""Topic models beside tomotopy: the time until one sample of ours has the held-out perplexity of
its last. An input is a corpus, or "generated" for one of 20 million tokens."""

import subprocess
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import scipy.sparse
import threadpoolctl
import tomotopy
from programs import BIN, CORES, ENVIRONMENT, convert, generate
from results import Case, Figure, Row, label

VERSIONS = f"tomotopy {tomotopy.__version__}"
BETA = 0.01
# tomotopy's sweeps for each number of topics, and in the long form.
SWEEPS, LONG_SWEEPS = {100: 200, 1000: 100}, 200
# Ours may be so many times as many.
PATIENCE = 5


class Problem:
    """A corpus less every tenth document, or at most 500, which are held out."""

    def __init__(self, counts: Any, topics: int, folder: Path) -> None:
        held = np.arange(counts.shape[0]) % max(10, counts.shape[0] // 500) == 0
        self.train = counts[~held]
        known = np.flatnonzero(self.train.sum(axis=0))
        self.train = self.train[:, known]
        self.heldout = [np.repeat(row.indices, row.data) for row in counts[held][:, known]]
        self.topics = topics
        self.alpha = min(0.1, 50 / topics)
        self.folder = folder
        scipy.sparse.save_npz(folder / "train.npz", self.train, compressed=False)

    def perplexity(self, by_word: Any) -> float:
        """Document completion: EM fits a document's topics on a random half of its tokens."""
        random = np.random.default_rng(0)
        total, count = 0.0, 0
        for tokens in map(random.permutation, self.heldout):
            words, repeats = np.unique(tokens[::2], return_counts=True)
            seen = by_word[words]
            theta = np.ones(self.topics, np.float32)
            for _ in range(50):
                theta = theta * ((repeats / (seen @ theta)).astype(np.float32) @ seen) + self.alpha
            total += np.log(by_word[tokens[1::2]] @ theta / theta.sum()).sum()
            count += len(tokens[1::2])
        return float(np.exp(-total / count))

    def perplexity_of_counts(self, file: Path) -> float:
        counts = scipy.sparse.load_npz(file)
        if counts.sum() != self.train.sum():
            raise SystemExit("Convoy's model is not one sample of the corpus's tokens")
        smoothed = counts.astype(np.float32).toarray() + BETA
        return self.perplexity(smoothed / smoothed.sum(axis=0, dtype=float).astype(np.float32))

    def run_convoy(self, goal: float, their_sweeps: int, seed: int) -> tuple[float, float]:
        """Seconds and sweeps to the goal, on the straight line between the two scores around it."""
        counts = self.folder / "counts.npz"
        settings = [self.folder / "train.npz", self.topics, seed, self.alpha, BETA, counts]
        command = [str(word) for word in (BIN / "convoy-bench", "lda", *settings)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=ENVIRONMENT) as ours:
            assert ours.stdin and ours.stdout
            before = None
            step = their_sweeps // 4
            for sweeps in range(step, PATIENCE * their_sweeps + 1, step):
                print(sweeps, file=ours.stdin, flush=True)
                seconds = float(ours.stdout.readline())
                now = (self.perplexity_of_counts(counts), seconds, sweeps)
                if now[0] <= goal:
                    scores, times, lengths = zip(now, before or now, strict=True)
                    return np.interp(goal, scores, times), np.interp(goal, scores, lengths)
                before = now
        return float("inf"), float("inf")

    def run_tomotopy(self, sweeps: int, seed: int) -> tuple[float, float]:
        model = tomotopy.LDAModel(k=self.topics, alpha=self.alpha, eta=BETA, seed=seed)
        model.optim_interval = 0
        names = np.arange(self.train.shape[1]).astype(str).astype(object)
        for row in self.train:
            if row.nnz:
                model.add_doc(list(names[np.repeat(row.indices, row.data)]))
        start = time.perf_counter()
        model.train(sweeps, workers=CORES)
        seconds = time.perf_counter() - start
        phi = np.empty((self.topics, self.train.shape[1]), np.float32)
        order = np.array(list(model.used_vocabs), dtype=int)
        for topic in range(self.topics):
            phi[topic, order] = model.get_topic_word_dist(topic)
        return seconds, self.perplexity(np.ascontiguousarray(phi.T))


def compare(argument: str, topics: int, is_long: bool, folder: Path) -> list[Row]:
    warnings.filterwarnings("ignore", "The training result may differ")
    # The scorer's idle threads would spin beside the next sweeps.
    threadpoolctl.threadpool_limits(1, "blas")
    is_generated = argument == "generated"
    [file] = generate("lda", folder / "generated") if is_generated else [Path(argument)]
    counts = scipy.sparse.csr_matrix(convert("corpus", file, folder), dtype=np.int32)
    problem = Problem(counts, topics, folder)
    sweeps = LONG_SWEEPS if is_long else SWEEPS[topics]
    seeds = range(1, 6 if is_long and not is_generated else 2)
    their_runs = [problem.run_tomotopy(sweeps, seed) for seed in seeds]
    theirs, goal = map(mean, zip(*their_runs, strict=True))
    our_runs = [problem.run_convoy(goal, sweeps, seed) for seed in seeds]
    ours, our_sweeps = np.mean(our_runs, axis=0)
    figure = Figure(f"{topics} topics", label(argument), float(ours), theirs)
    cells = {
        "Corpus": figure.case,
        "Topics": f"{topics:,}",
        "Perplexity": f"{goal:.0f}",
        "tomotopy's seconds (sweeps)": f"{theirs:.2f} ({sweeps})",
        "Ours": f"{ours:.2f} ({our_sweeps:.0f})" if figure.ratio else "",
        "Ratio": str(figure),
    }
    return [Row(dict(cells), [figure])]


def cases(inputs: list[str], is_long: bool) -> list[Case]:
    return [
        Case(f"{label(argument)} with {topics} topics", partial(compare, argument, topics, is_long))
        for topics in SWEEPS
        for argument in inputs
    ]
