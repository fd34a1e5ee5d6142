import os
import pickle
import subprocess

import convoy
import numpy as np
import pandas
import pytest
import scipy.sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

random = np.random.default_rng(2)


def command(*arguments):
    subprocess.run([os.environ["CONVOY_PROGRAM"], *map(str, arguments)], check=True)


def beyond_single_precision(estimator):
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    is_classifier = isinstance(estimator, convoy.GBDTClassifier)
    return dict.fromkeys(names if is_classifier else [], "leaves are floats, and it wants 1e-7")


@parametrize_with_checks(
    [
        convoy.LDA(3, max_iter=10),
        convoy.GBDTRegressor(15, learning_rate=0.3),
        convoy.GBDTClassifier(15, learning_rate=0.3),
    ],
    expected_failed_checks=beyond_single_precision,
    xfail_strict=False,
)
@pytest.mark.filterwarnings("ignore:X has counts that are not whole")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_a_weight_counts_as_repeated_rows(container):
    own = np.random.default_rng(3)
    X, y, weights = own.random((30, 4)), own.integers(0, 3, 30), own.integers(0, 5, 30)
    weighted = convoy.GBDTClassifier(15).fit(container(X), y, weights)
    repeated = convoy.GBDTClassifier(15).fit(container(X.repeat(weights, 0)), y.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), rtol=1e-5)


@pytest.fixture
def frame():
    table = pandas.DataFrame({"size": random.random(400), "colour": random.choice([*"rgb"], 400)})
    table["label"] = np.where(table.colour == "g", "yes", np.where(table["size"] > 0.5, "a", "b"))
    table.loc[::50, "size"] = np.nan
    return table


def test_a_model_goes_to_the_command_line_and_back(frame, tmp_path):
    X = frame[["size", "colour"]]
    frame.to_csv(tmp_path / "table.csv", index=False)
    own = convoy.GBDTClassifier(20).fit(X, frame.label)
    assert own.score(X, frame.label) > 0.97
    own.save(tmp_path / "own.json")
    command(
        "gbdt", "predict", tmp_path / "own.json", tmp_path / "table.csv", "-o", tmp_path / "p.csv"
    )
    predicted = pandas.read_csv(tmp_path / "p.csv")[own.classes_]
    np.testing.assert_allclose(predicted, own.predict_proba(X), atol=1e-6)

    command("gbdt", "train", tmp_path / "table.csv", "--targets", "label", "-o", tmp_path / "m")
    assert convoy.GBDTClassifier.load(tmp_path / "m").score(X, frame.label) > 0.97
    with pytest.raises(ValueError, match="GBDTClassifier"):
        convoy.GBDTRegressor.load(tmp_path / "m")


def test_sparse_and_dense_features_give_one_model():
    X = scipy.sparse.random(300, 8, 0.3, random_state=random, dtype=np.float32)
    Y = X.toarray()[:, :3] * 2
    from_sparse = convoy.GBDTRegressor(10).fit(X, Y).predict(X.tocsr())
    for dense in (X.toarray(), np.asfortranarray(X.toarray()), X.toarray().repeat(2, 1)[:, ::2]):
        np.testing.assert_allclose(
            convoy.GBDTRegressor(10).fit(dense, Y).predict(dense), from_sparse
        )


def test_training_stops_early_on_noise():
    X, y = random.random((400, 3)), random.random(400)
    trees = convoy.GBDTRegressor(early_stopping_rounds=3)
    assert trees.fit(X[:300], y[:300], eval_set=(X[300:], y[300:])).n_estimators_ < 30


def test_topics_are_found_pickled_and_shared(tmp_path):
    words = ["cat", "dog", "cow", "red", "green", "blue"]
    counts = pandas.DataFrame(np.kron(np.eye(2, dtype=int), np.full((40, 3), 4)), columns=words)
    model = convoy.LDA(2, max_iter=50).fit(counts)
    found = {frozenset(word for word, _ in topic) for topic in model.top_words(3)}
    assert found == {frozenset(words[:3]), frozenset(words[3:])}
    assert model.perplexity(counts) == pytest.approx(3, rel=0.05)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.transform(counts), model.transform(counts))

    model.save(tmp_path / "model")
    command("lda", "export", tmp_path / "model", "--topic-word", tmp_path / "phi.npy")
    np.testing.assert_allclose(np.load(tmp_path / "phi.npy"), model.components_, rtol=1e-6)
    (tmp_path / "texts.txt").write_text("cat dog cow\nred green blue\n" * 20)
    command("lda", "train", tmp_path / "texts.txt", "--topics", 2, "-o", tmp_path / "theirs")
    assert set(convoy.LDA.load(tmp_path / "theirs").vocabulary_) == set(words)
