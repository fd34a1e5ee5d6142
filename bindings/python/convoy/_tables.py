"""Frames and arrays as the trees take them. The library turns their columns into features."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from convoy import _arrays, _dlpack
from convoy._holders import Holders
from convoy._runtime import core
from convoy.errors import InputError

# Its values, its texts if those number any, its type, and whether all of the texts were strings.
Column = tuple[NDArray[np.float64], list[str] | None, Any, bool]


def label_text(value: Any) -> str:
    """As the command line spells it, where 1.0 is 1."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2


def header_of(X: Any) -> list[str] | None:
    """A frame's names, unless they only count its columns from 0."""
    if not hasattr(X, "columns") or list(X.columns) == list(range(len(X.columns))):
        return None
    return list(map(str, X.columns))


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    second = np.timedelta64(1, "s")
    whole, rest = np.divmod(times.view(f"m8[{np.datetime_data(times.dtype)[0]}]"), second)
    seconds: NDArray[np.float64] = whole + rest / second
    return seconds


def _column(series: Any, as_text: bool) -> Column:
    types = core().ColumnType
    if not as_text:
        series = series.infer_objects()
    dtype = series.dtype
    if dtype.kind == "c":
        raise InputError(f"column {series.name!r} is complex")
    if not as_text and dtype.kind in "iufb":
        values = series.to_numpy(np.float64, na_value=np.nan)
        if dtype.kind == "b":
            return values, ["False", "True"], types.truths, False
        return values, None, types.numbers, False
    if not as_text and dtype.kind in "Mm" and (isinstance(dtype, np.dtype) or hasattr(dtype, "tz")):
        times = series.dt.tz_convert(None) if hasattr(dtype, "tz") else series
        with np.errstate(invalid="ignore"):
            return _seconds(times.to_numpy()), None, types.times, False
    codes, distinct = series.factorize()
    return (
        np.where(codes < 0, np.nan, codes),
        list(map(label_text, np.asarray(distinct) if dtype.kind == "f" else distinct)),
        types.categories if dtype.name == "category" else types.words,
        all(isinstance(each, str) for each in distinct),
    )


def _array_column(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "iuf":
        return values.astype(np.float64), None, core().ColumnType.numbers, False
    gaps = np.array([each is None or each != each for each in values])
    texts, codes = np.unique(list(map(label_text, values)), return_inverse=True)
    return np.where(gaps, np.nan, codes), list(texts), core().ColumnType.words, True


def _has_only_numbers(X: Any) -> bool:
    return not is_frame(X) or all(dtype.kind in "iuf" for dtype in X.dtypes)


def _on_gpu(estimator: Any, X: Any, reset: bool) -> Any:
    if len(X.shape) != 2 or 0 in X.shape or not str(X.dtype).endswith("float32"):
        raise InputError("an X on a GPU must be a matrix of float32, and not empty")
    if reset:
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
    elif X.shape[1] != estimator.n_features_in_:
        raise InputError(f"X has {X.shape[1]} features, and the model {estimator.n_features_in_}")
    return core().Table.on_gpu(_dlpack.take(X))


def _needs_no_checks(estimator: Any, X: Any) -> bool:
    """scikit-learn's take several times as long as the prediction of one row."""
    return (
        type(X) is np.ndarray
        and X.dtype in (np.float32, np.float64)
        and X.flags.aligned
        and X.shape[1:] == (estimator.n_features_in_,)
        and X.size > 0
        and not hasattr(estimator, "feature_names_in_")
        and not np.isinf(X).any()
    )


def _numbers(estimator: Any, X: Any, reset: bool, holders: Holders) -> Any:
    """Floats of any strides are not copied."""
    if _dlpack.is_on_gpu(X):
        return _on_gpu(estimator, X, reset)
    if not reset and _needs_no_checks(estimator, X):
        return core().Table(X)
    is_narrow = getattr(getattr(X, "dtype", None), "char", "d") in "?bBhHe"
    checked = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csc",
        dtype=np.float32 if is_narrow else (np.float64, np.float32),
        ensure_all_finite="allow-nan",
        ensure_min_samples=holders.min_rows,
    )
    if scipy.sparse.issparse(checked):
        return core().Table(_arrays.parts_of(_arrays.canonical(checked).T, checked.dtype))
    return core().Table(np.require(checked, None, ("A", "E")))


def _of_one_type(columns: list[Column], names: list[str], holders: Holders) -> list[Column]:
    """A rank that has only gaps in a column cannot tell its type, and takes that of the others."""
    own = [
        (not np.isnan(values).all(), kind.name, texts is not None, are_strings)
        for values, texts, kind, are_strings in columns
    ]
    agreed: list[Column] = []
    by_column = zip(*holders.gather(own), strict=True)
    for (values, texts, _, _), name, found in zip(columns, names, by_column, strict=True):
        known = [each for each in found if each[0]] or found[:1]
        _, kind, has_texts, _ = known[0]
        if others := {each[1] for each in known} - {kind}:
            raise InputError(
                f"column {name!r} holds {kind} on one rank and {min(others)} on another"
            )
        if np.isnan(values).all():
            texts = ["False", "True"] if kind == "truths" else [] if has_texts else None
        agreed.append((values, texts, core().ColumnType[kind], all(each[3] for each in known)))
    return agreed


def new_table(estimator: Any, X: Any, model: Any, holders: Holders) -> Any:
    """The compiled module's table. This also describes the model's features."""
    is_plain = all(holders.gather(_has_only_numbers(X)))
    with holders.together():
        if is_plain:
            table = _numbers(estimator, X, True, holders)
        else:
            validate_data(estimator, X, skip_check_array=True)
            columns = [_column(series, False) for _, series in X.items()]
    header = header_of(X)
    names = header or [str(at + 1) for at in range(estimator.n_features_in_)]
    if any(others != names for others in holders.gather(names)):
        raise InputError("X's columns differ from rank to rank")
    model.naming = core().Naming["header" if header else "position"]
    model.name_features(names)
    if is_plain:
        return table
    if holders.count == 1:
        return core().Table.learn(columns, model)
    return core().Table.learn_own_rows(_of_one_type(columns, names, holders), model)


def _in_order(X: Any, estimator: Any, model: Any) -> Any:
    """A frame's columns are found by name, as a file's are."""
    header = header_of(X) if is_frame(X) else None
    has_names = hasattr(estimator, "feature_names_in_")
    if header is None or not (has_names or model.naming.name == "header"):
        return X
    names = model.feature_names
    places = list(range(len(names))) if header == names else core().find_labels(header, names)
    for name, place in zip(names, places, strict=True):
        if place is None or (header != names and header.count(header[place]) > 1):
            raise InputError(f"X must have one column {name!r}, which the model needs")
    chosen = X if header == names else X.iloc[:, places]
    return chosen.set_axis(names if has_names else range(len(names)), axis=1)


def table_for(estimator: Any, X: Any, model: Any, holders: Holders) -> Any:
    """Categories that the model has not seen are missing values, and are counted in a warning.

    It involves no other rank.
    """
    X = _in_order(X, estimator, model)
    if model.takes_plain_numbers and _has_only_numbers(X):
        return _numbers(estimator, X, False, holders)
    if _dlpack.is_on_gpu(X):
        raise InputError("this model has categories or times, so X must be in main memory")
    if not is_frame(X):
        X = X.toarray() if scipy.sparse.issparse(X) else np.asarray(X)
        if X.ndim != 2:
            raise InputError(f"X must have two axes, and its shape is {X.shape}")
    validate_data(estimator, X, reset=False, skip_check_array=True)
    if len(X) == holders.min_rows == 0:
        return core().Table(np.empty(X.shape))
    if is_frame(X):
        pairs = zip(X.items(), model.are_categorical, strict=True)
        columns = [_column(series, as_text) for (_, series), as_text in pairs]
    else:
        columns = list(map(_array_column, X.T))
    table = core().Table.match(columns, model)
    counts = zip(model.feature_names, table.unseen, strict=True)
    if unseen := [f"{count} in {name!r}" for name, count in counts if count > 0]:
        warnings.warn(
            f"of {table.rows} rows, some have a category that is new, and counts as missing: "
            + ", ".join(unseen),
            stacklevel=4,
        )
    return table
