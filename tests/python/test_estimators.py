import os
import pickle
import subprocess

import convoy
import numpy as np
import pandas
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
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


@pytest.fixture
def texts():
    """Mixtures of three themes, with words that programs spell and cut in different ways."""
    themes = "NASA's orbit moon 1969 U.S.", "e-mail new_york example.com don't", "Straße café R x2"
    own = np.random.default_rng(5)
    shares = own.dirichlet([0.3] * 3, 60)
    return [
        " ".join(own.choice(themes[theme].split()) for theme in own.choice(3, 12, p=share))
        for share in shares
    ]


def inferred_by_command(folder, corpus):
    command("lda", "infer", folder / "model", folder / corpus, "-o", folder / "theta.npy")
    return np.load(folder / "theta.npy")


@pytest.mark.parametrize("inference", ["expectation", "sampling"])
def test_the_command_infers_as_the_estimator_that_it_loads(texts, inference, tmp_path):
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(texts)
    model = convoy.LDA(3, max_iter=20, inference=inference, max_doc_update_iter=9, random_state=4)
    expected = model.fit(counts, vocabulary=vectorizer.vocabulary_).transform(counts)
    model.save(tmp_path / "model")
    frame = pandas.DataFrame(counts.toarray(), columns=vectorizer.get_feature_names_out())
    frame.iloc[:, ::-1].to_csv(tmp_path / "counts.csv")
    pandas.DataFrame({"story": texts}).to_csv(tmp_path / "texts.csv")
    frame.to_parquet(tmp_path / "counts.parquet")
    pandas.DataFrame({"year": 2020, "story": texts}).to_parquet(tmp_path / "texts.parquet")
    for corpus in ("counts.csv", "texts.csv", "counts.parquet", "texts.parquet"):
        np.testing.assert_allclose(inferred_by_command(tmp_path, corpus), expected, atol=1e-6)


def test_the_estimator_infers_as_the_command_that_trained_it(texts, tmp_path):
    (tmp_path / "texts").write_text("\n".join(texts), "utf-8")
    options = ["--topics", 3, "--iterations", 20, "--seed", 7]
    command("lda", "train", tmp_path / "texts", *options, "-o", tmp_path / "model")
    model = convoy.LDA.load(tmp_path / "model")
    np.testing.assert_array_equal(model.transform(texts), inferred_by_command(tmp_path, "texts"))

    frame = pandas.DataFrame({"zebra": [2, 1], "Moon": [3, 0], "café": [1, 4]})
    frame.to_csv(tmp_path / "counts.csv", index=False)
    with pytest.warns(UserWarning, match="3 tokens are of words that the model does not know"):
        shares = model.transform(frame)
    np.testing.assert_array_equal(shares, inferred_by_command(tmp_path, "counts.csv"))


@pytest.fixture
def prose():
    pets = ["My guide dog, and the cat.", "A cat; the guide dog, the cat, the cat!"]
    return [*pets, "Tax on wages, and wages after tax."] * 12


def test_texts_give_the_model_of_the_command(prose, tmp_path):
    (tmp_path / "texts").write_text("\n".join(prose), "utf-8")
    options = ["--topics", 2, "--phrases", "yes", "-o", tmp_path / "model"]
    command("lda", "train", tmp_path / "texts", *options)
    theirs = convoy.LDA.load(tmp_path / "model")
    model = pickle.loads(pickle.dumps(convoy.LDA(2, phrases=True).fit(prose)))
    assert (
        list(model.vocabulary_) == list(theirs.vocabulary_) == ["cat", "tax", "wages", "guide dog"]
    )
    np.testing.assert_array_equal(model.components_, theirs.components_)
    assert "the" in convoy.LDA(2, stop_words=None).fit(prose).vocabulary_


def test_a_folder_gives_the_model_and_rows_of_the_command(prose, tmp_path):
    mail = tmp_path / "mail"
    (mail / "old").mkdir(parents=True)
    names = [f"{'old/' if row % 2 else ''}{row}.txt" for row in range(len(prose))]
    for name, text in zip(names, prose, strict=True):
        (mail / name).write_text(text, "utf-16" if name == "0.txt" else "utf-8")
    command("lda", "train", mail, "--topics", 2, "-o", tmp_path / "model")
    model = convoy.LDA(2, inference="sampling")
    shares = model.fit_transform(mail)
    np.testing.assert_array_equal(model.components_, model.load(tmp_path / "model").components_)
    np.testing.assert_array_equal(shares, inferred_by_command(tmp_path, "mail"))
    texts = convoy.read_texts(mail)
    assert list(texts.items()) == sorted(zip(names, prose, strict=True))
    np.testing.assert_array_equal(model.transform(texts), model.transform(str(mail)))

    (mail / os.fsdecode(b"caf\xe9")).write_text("tax wages " * 20)
    model.save_page(tmp_path / "page.html", mail)
    assert '"name":"caf?"' in (tmp_path / "page.html").read_text("utf-8")
    (mail / "photo.png").touch()
    (mail / "latin.txt").write_text("naïve", "latin-1")
    with pytest.raises(convoy.InputError, match="latin.txt"):
        model.transform(mail)
    with pytest.warns(UserWarning, match="photo.png"):
        assert convoy.read_texts(mail, "latin1")["latin.txt"] == "naïve"
    for wrong, cause in [
        ("a text", "one string"),
        (mail / "0.txt", "is a file"),
        (mail / "absent", "No such file"),
        ([mail / "0.txt"], "has paths"),
    ]:
        with pytest.raises(convoy.InputError, match=cause):
            model.transform(wrong)


def test_topics_go_on_and_are_browsed(prose, tmp_path):
    model = convoy.LDA(2).fit(prose)
    taxes = model.transform(["tax"]).argmax()
    model.partial_fit(["Tax, wages, pension; tax, pension, wages, pension, tax."])
    assert model.top_words(3, relevance=0.6)[taxes][2][0] == "pension"
    best = model.best_documents(prose, 1)
    assert (best[taxes][0][0], best[1 - taxes][0][0]) == (2, 1)
    model.save_page(tmp_path / "page.html", prose, names=[f"row {row}" for row in range(36)])
    assert '"name":"row 2"' in (tmp_path / "page.html").read_text("utf-8")

    data = model.pyldavis_data(prose)
    vectorizer = CountVectorizer(vocabulary=data["vocab"])
    np.testing.assert_array_equal(data["term_frequency"], vectorizer.transform(prose).sum(0).A1)
    assert list(data["doc_lengths"][:3]) == [3, 5, 4]
    np.testing.assert_array_equal(data["doc_topic_dists"], model.transform(prose))

    one, two = model.search(prose, [1, 2])
    assert two.n_components == 2 and two.perplexity < 0.7 * one.perplexity


def test_perplexity_is_that_of_a_random_half():
    own = np.random.default_rng(6)
    topics = own.dirichlet([0.1] * 60, 6)
    counts = np.array([own.multinomial(12, own.dirichlet([0.3] * 6) @ topics) for _ in range(3000)])
    model = convoy.LDA(6, max_iter=30).fit(counts[:500])
    halves = np.array([own.multivariate_hypergeometric(row, 6) for row in counts])
    phi, theta = model.components_, np.ones((len(counts), 6))
    for _ in range(100):
        theta = theta * ((halves / (theta @ phi)) @ phi.T) + model.doc_topic_prior_
    chances = theta @ phi / theta.sum(axis=1, keepdims=True)
    expected = np.exp(-np.average(np.log(chances), weights=counts - halves))
    assert model.perplexity(counts) == pytest.approx(expected, rel=0.03)


def test_topics_refuse_weights_and_unordered_words(texts):
    with pytest.raises(ValueError, match="tf-idf"):
        convoy.LDA(2).fit(TfidfVectorizer().fit_transform(texts))
    with pytest.raises(ValueError, match="order of the columns"):
        convoy.LDA(2).fit(np.eye(2), vocabulary={"cat", "dog"})
    by_id = convoy.LDA(2, max_iter=1).fit(np.eye(2), vocabulary={1: "cat", 0: "dog"})
    assert by_id.vocabulary_ == {"dog": 0, "cat": 1}
