"""Topic models of documents that ranks share. Run as a script, this file is one rank."""

import pickle
import subprocess
import sys
from pathlib import Path

import convoy
import numpy as np
import pytest
import scipy.sparse


def one_rank(folder):
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    counts = np.random.default_rng(1).poisson(0.3, (60, 200))
    words = [f"w{column}" for column in range(200)]
    texts = ["w1 w7 w7", "w199"]
    alone = convoy.LDA(5, max_iter=12).fit(counts, vocabulary=words)
    topics, of_texts = alone.transform(counts), alone.transform(texts)
    perplexity = alone.perplexity(counts)
    best = alone.best_documents(counts)
    further = convoy.LDA(5, max_iter=12).fit(texts).partial_fit(["new w7", "w1"])
    if world.rank == 0:
        (folder / "texts").mkdir()
        for name, text in enumerate(texts):
            (folder / "texts" / str(name)).write_text(text)
    world.barrier()
    of_folder = convoy.LDA(5, max_iter=12).fit(folder / "texts")
    convoy.stop()

    convoy.start(comm=world)
    own = slice(*[0, 45, 45, 60][world.rank : world.rank + 2])
    X = scipy.sparse.csr_array(counts[own])
    for distributes in (False, True):
        model = convoy.LDA(5, max_iter=12, distribute_model=distributes).fit(X, vocabulary=words)
        assert np.array_equal(model.components_, alone.components_)
        assert model.top_words(3) == alone.top_words(3)
        assert np.array_equal(model.transform(X), topics[own])
        assert np.array_equal(model.transform(texts[own]), of_texts[own])
        assert model.perplexity(X) == pytest.approx(perplexity, rel=1e-12)
        assert model.best_documents(X) == best
        shared = convoy.LDA(5, max_iter=12, distribute_model=distributes).fit(texts[own])
        shared.partial_fit(["new w7", "w1"][own])
        assert np.array_equal(shared.components_, further.components_)

    shared = convoy.LDA(5, max_iter=12).fit(folder / "texts")
    assert np.array_equal(shared.components_, of_folder.components_)
    assert sum(world.allgather(list(convoy.read_texts(folder / "texts"))), []) == ["0", "1"]

    model.save(folder / "model")
    loaded = convoy.LDA.load(folder / "model", distribute_model=True)
    assert np.array_equal(loaded.transform(X), topics[own])
    with pytest.raises(TypeError, match="call save"):
        pickle.dumps(loaded)

    drawn = convoy.LDA(5, max_iter=2, random_state=np.random.RandomState(world.rank)).fit(X)
    assert len(set(world.allgather(drawn.components_.tobytes()))) == 1
    with pytest.raises(ValueError, match="Negative"):
        convoy.LDA(5).fit(-X if world.rank == 2 else X)

    convoy.stop()
    with pytest.raises(convoy.InputError, match="one rank's part"):
        loaded.transform(counts)
    assert np.array_equal(convoy.LDA.load(folder / "model").components_, alone.components_)


def test_ranks_give_their_own_documents(tmp_path, launcher):
    command = [*launcher, sys.executable, __file__, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    one_rank(Path(sys.argv[1]))
