"""What users of XGBoost expect of the trees, held to XGBoost and Treelite themselves."""

import os
import pickle

import convoy
import numpy as np
import pandas
import pytest
import scipy.special
import treelite
import xgboost
from sklearn import metrics

random = np.random.default_rng(5)
X = random.normal(size=(1500, 5)).astype(np.float32)
y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + 0.3 * random.normal(size=len(X))
X[random.random(X.shape) < 0.05] = np.nan
TRAIN, HELD_OUT = (X[:1000], y[:1000]), (X[1000:], y[1000:])
CLASSES = np.digitize(y, [-0.7, 0.7])
MODELS = {
    "squared": (convoy.GBDTRegressor(12), np.c_[y, y**2]),
    "quantile": (convoy.GBDTRegressor(12, quantile_alpha=[0.1, 0.9]), y),
    "poisson": (convoy.GBDTRegressor(12, objective="count:poisson"), np.round(np.abs(3 * y))),
    "logistic": (convoy.GBDTClassifier(12), y > 0),
    "labels": (convoy.GBDTClassifier(12), np.c_[y > 0, y < 1]),
    "softmax": (convoy.GBDTClassifier(12), CLASSES),
}


def outputs_of(model, table):
    if isinstance(model, convoy.GBDTRegressor):
        return model.predict(table).reshape(len(table), -1)
    chances = model.predict_proba(table)
    return chances[:, 1:] if chances.shape[1] == 2 and model.predict(table).ndim == 1 else chances


@pytest.mark.parametrize("name", MODELS)
def test_shap_values_and_exports_agree_with_xgboost_and_treelite(name, tmp_path):
    model = MODELS[name][0].fit(X, MODELS[name][1])
    expected, values = outputs_of(model, X[:200]), model.shap_values(X[:200])
    model.save_for_xgboost(tmp_path / "model.json")
    booster, rows = xgboost.Booster(model_file=tmp_path / "model.json"), xgboost.DMatrix(X[:200])
    np.testing.assert_allclose(booster.predict(rows).reshape(200, -1), expected, atol=2e-5)
    theirs = booster.predict(rows, pred_contribs=True, strict_shape=True)
    np.testing.assert_allclose(values, theirs, atol=2e-5)
    link = {
        "poisson": np.exp,
        "logistic": scipy.special.expit,
        "labels": scipy.special.expit,
        "softmax": lambda scores: scipy.special.softmax(scores, axis=1),
    }.get(name, np.asarray)
    np.testing.assert_allclose(link(values.sum(axis=2)), expected, atol=1e-5)
    model.save_for_treelite(tmp_path / "model.bin")
    exported = treelite.Model.deserialize(tmp_path / "model.bin")
    for table in X[:200], X[:200].astype(np.float64):
        found = treelite.gtil.predict(exported, table)
        np.testing.assert_allclose(found.reshape(200, -1), expected, atol=1e-5)


def test_treelite_takes_categories_by_their_places_and_splits_in_double_precision(tmp_path):
    stores, seconds = random.integers(0, 300, 4000), 1.7e9 + random.integers(0, 60, 4000)
    frame = pandas.DataFrame({"store": [f"s{each:03}" for each in stores], "at": seconds})
    model = convoy.GBDTRegressor(5).fit(frame, stores % 3 + seconds % 20)
    with pytest.warns(UserWarning, match="'store' as each category's place"):
        model.save_for_treelite(tmp_path / "model.bin")
    model.save(tmp_path / "model.json")
    listed = pandas.read_json(tmp_path / "model.json", typ="series").features[0]["categories"]
    table = np.c_[frame.store.map(listed.index), seconds]
    found = treelite.gtil.predict(treelite.Model.deserialize(tmp_path / "model.bin"), table)
    np.testing.assert_allclose(found.ravel(), model.predict(frame), atol=1e-5)


def test_a_loss_of_ones_own_grows_the_trees_of_the_built_in_one():
    def log_loss(labels, scores):
        chances = scipy.special.expit(scores)
        return chances - labels, chances * (1 - chances)

    labels = y > np.median(y)  # So the base score is zero, as it is for a loss of one's own.
    own = convoy.GBDTClassifier(5, max_depth=3, objective=log_loss, eval_metric="logloss")
    usual = convoy.GBDTClassifier(5, max_depth=3, objective="binary:logistic")
    for model in own, usual:
        model.fit(X, labels, eval_set=[(X, labels)])
    np.testing.assert_allclose(own.predict_proba(X), usual.predict_proba(X), atol=1e-5)
    found, expected = (each.evals_result()["validation_0"]["logloss"] for each in (own, usual))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    with pytest.raises(convoy.InputError, match="a gradient and a Hessian for each score"):
        convoy.GBDTRegressor(objective=lambda y, scores: (y[1:], y)).fit(X, y)


def test_the_last_metric_stops_training_and_all_are_kept():
    model = convoy.GBDTRegressor(
        300, learning_rate=0.5, eval_metric=["rmse", metrics.max_error], early_stopping_rounds=3
    ).fit(*TRAIN, eval_set=[TRAIN, HELD_OUT])
    history = model.evals_result()["validation_1"]
    assert model.best_iteration == np.argmin(history["max_error"]) == len(history["rmse"]) - 4
    errors = model.predict(HELD_OUT[0]) - HELD_OUT[1]
    assert history["max_error"][model.best_iteration] == pytest.approx(abs(errors).max())
    assert history["rmse"][model.best_iteration] == pytest.approx(np.sqrt(np.mean(errors**2)))

    ranked = convoy.GBDTClassifier(300, eval_metric="auc", early_stopping_rounds=3, n_jobs=1)
    ranked.fit(TRAIN[0], TRAIN[1] > 0, eval_set=(HELD_OUT[0], HELD_OUT[1] > 0))
    area = metrics.roc_auc_score(HELD_OUT[1] > 0, ranked.predict_proba(HELD_OUT[0])[:, 1])
    assert area == pytest.approx(max(ranked.evals_result()["validation_0"]["auc"]))


def test_a_metric_compares_each_quantile_with_its_target():
    targets = np.c_[y, 3 * y]
    model = convoy.GBDTRegressor(3, quantile_alpha=[0.1, 0.5, 0.9], eval_metric="mae")
    errors = model.fit(X, targets, eval_set=(X, targets)).predict(X) - targets.repeat(3, axis=1)
    assert model.evals_result()["validation_0"]["mae"][-1] == pytest.approx(abs(errors).mean())


@pytest.mark.parametrize(
    ("objective", "loss"),
    [
        ("reg:absoluteerror", metrics.mean_absolute_error),
        ("reg:quantileerror", lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.9)),
        ("reg:pseudohubererror", lambda y, found: scipy.special.huber(2, y - found).mean()),
        ("count:poisson", metrics.mean_poisson_deviance),
    ],
)
def test_each_loss_comes_within_two_percent_of_xgboosts(objective, loss):
    own = np.random.default_rng(1)
    table = own.random((12000, 4), np.float32)
    counts = own.poisson(1 + 30 * table[:, 0] ** 4 + 8 * table[:, 1] * table[:, 2])
    settings = {"n_estimators": 100, "max_depth": 4, "learning_rate": 0.1, "objective": objective}
    settings |= {"quantile_alpha": 0.9} if "quantile" in objective else {}
    settings |= {"huber_slope": 2} if "huber" in objective else {}
    ours, theirs = (
        loss(counts[4000:], model.fit(table[:4000], counts[:4000]).predict(table[4000:]))
        for model in (convoy.GBDTRegressor(**settings), xgboost.XGBRegressor(n_jobs=1, **settings))
    )
    assert ours < 1.02 * theirs


def test_stopping_and_going_on_give_the_trees_of_one_fit(tmp_path):
    settings = {"subsample": 0.7, "max_depth": 3}
    expected = convoy.GBDTRegressor(9, **settings).fit(X, y).predict(X)
    stopped = convoy.GBDTRegressor(9, callbacks=[lambda done, _: done == 4], **settings).fit(X, y)
    assert stopped.n_estimators_ == 4
    stopped.save(tmp_path / "four.json")
    for start in stopped, tmp_path / "four.json":
        more = convoy.GBDTRegressor(5, **settings).fit(X, y, xgb_model=start)
        np.testing.assert_array_equal(more.predict(X), expected)
    stopped.set_params(callbacks=None, warm_start=True).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stopped)).predict(X), expected)

    seen = []

    def interrupt(done, _):
        seen.append(done)
        if len(seen) == 7:
            raise KeyboardInterrupt

    model = convoy.GBDTRegressor(9, callbacks=[interrupt], **settings)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, checkpoint=tmp_path / "so_far", checkpoint_every=3)
    model.fit(X, y, checkpoint=tmp_path / "so_far", checkpoint_every=3)
    assert seen[7:] == [7, 8, 9] and not (tmp_path / "so_far").exists()
    np.testing.assert_array_equal(model.predict(X), expected)


def test_xgboosts_parameters_mean_what_they_do_there():
    labels = y > 1
    scaled = convoy.GBDTClassifier(5, scale_pos_weight=3, enable_categorical=True).fit(X, labels)
    weighted = convoy.GBDTClassifier(5).fit(X, labels, 1 + 2 * labels)
    np.testing.assert_array_equal(scaled.predict_proba(X), weighted.predict_proba(X))

    frame = pandas.DataFrame(X, columns=[*"abcde"])
    line = pandas.DataFrame(np.outer(np.linspace(-3, 3, 200), [1, 0, 0, 0, 0]), columns=[*"abcde"])
    for constraints in {"a": 1}, "(1,0,0,0,0)", [1, 0, 0, 0, 0]:
        model = convoy.GBDTRegressor(20, monotone_constraints=constraints).fit(frame, y)
        steps = np.diff(model.predict(line))
        assert steps.min() == 0 < steps.max()
    for wrong, words in (
        ({"monotone_constraints": {"z": 1}}, "names 'z'"),
        ({"objective": "binary:logistic"}, "reg:squarederror"),
        ({"eval_metric": "rsme"}, "rmse"),
        ({"scale_pos_weight": 2}, "two classes"),
    ):
        with pytest.raises(convoy.InputError, match=words):
            convoy.GBDTRegressor(**wrong).fit(frame, y)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_predicts_and_explains():
    model = convoy.GBDTRegressor(100, max_depth=3).fit(X, y)
    expected, values = model.predict(X), model.shap_values(X[:20])
    if (child := os.fork()) == 0:
        is_right = False
        try:
            is_right = (model.predict(X) == expected).all() and model.predict(X[:1]) == expected[0]
            is_right &= (model.shap_values(X[:20]) == values).all()
        finally:
            os._exit(0 if is_right else 1)
    assert os.waitpid(child, 0)[1] == 0
