"""Topic models."""

import numbers
import os
import warnings
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from convoy import _arrays, _ranks, _texts
from convoy._estimator import Estimator, real, seed_of, whole
from convoy._runtime import core, info, place_of
from convoy.errors import InputError


class TopicScore(NamedTuple):
    n_components: int
    perplexity: float
    coherence: float


def _words_of(vocabulary: Iterable[str] | Mapping[Any, Any]) -> list[str]:
    """In the order of the columns."""
    if isinstance(vocabulary, Mapping):
        by_column = dict(vocabulary)
        if not all(isinstance(key, numbers.Integral) for key in by_column):
            by_column = {column: word for word, column in by_column.items()}
        if set(by_column) != set(range(len(vocabulary))):
            raise InputError("the vocabulary must number its words from 0, without gaps")
        vocabulary = [by_column[column] for column in range(len(by_column))]
    elif isinstance(vocabulary, str | Set):
        raise InputError("the vocabulary must be a list in the order of the columns, or a dict")
    return [str(word) for word in vocabulary]


def _are_normalized(matrix: Any) -> bool:
    """Whether the rows have the unit length of tf-idf, or the unit sum of frequencies."""
    for terms in (matrix, matrix.multiply(matrix)):
        sums = np.asarray(terms.sum(axis=1))
        if np.allclose(sums[sums > 0], 1, atol=1e-3):
            return True
    return False


def _checks() -> dict[str, Any]:
    """For scikit-learn's validation. One rank of several may have no documents."""
    return {"accept_sparse": "csr", "ensure_min_samples": 1 if info()["ranks"] == 1 else 0}


def _shared_seed(random_state: Any) -> int:
    """All ranks take what the first draws from its generator."""
    with _ranks.together():
        seed = seed_of(random_state)
    return seed if isinstance(random_state, numbers.Integral) else _ranks.of_each_rank(seed)[0]


def _whole_counts(X: Any) -> _arrays.Csr:
    matrix = _arrays.as_csr(X, "X")
    check_non_negative(matrix, "LDA")
    rows, cols, starts, words, counts = _arrays.parts_of(matrix, matrix.dtype)
    if counts.dtype.kind == "f":
        are_whole = np.isclose(counts, np.rint(counts), rtol=1e-6, atol=0)
        if not are_whole.all():
            if _are_normalized(matrix):
                raise InputError(
                    "X has weights such as tf-idf, and a topic model needs whole counts; "
                    "use CountVectorizer"
                )
            message = "X has counts that are not whole, and they are rounded up"
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        counts = np.where(are_whole, np.rint(counts), np.ceil(counts))
    if counts.max(initial=0) >= _arrays.LARGEST_INDEX:
        raise InputError(f"X has a count of {counts.max()}; counts must be under 2^31")
    return rows, cols, starts, words, _arrays.contiguous(counts, np.int32)


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Latent Dirichlet allocation by Gibbs sampling, on a matrix of counts or on texts.

    Texts come as a list, a dict by their names, or the path of a folder with one in each file.

    A model with a vocabulary reads new documents as the command line does: a frame's columns by
    their names, and a list of texts by the model's rules. It warns of the tokens of unknown words,
    and leaves them out.

    Under a `comm`, each rank gives some consecutive documents, in rank order, and gets the topics
    of its own.

    Parameters
    ----------
    n_components : the topics, up to 65,535.
    doc_topic_prior : alpha, for each topic. By default 0.1, or 50 / topics if that is less.
    topic_word_prior : beta, for each word.
    learn_alpha : whether to learn an alpha for each topic.
    max_iter : the sweeps over the corpus.
    n_averaged : the late sweeps that the model is the mean of.
    inference : "expectation" gives a document the same topics whatever it is passed with.
        "sampling" runs on GPUs too, and is the method of a model that the command line trained.
        A saved model keeps its method, steps and seed, so the command line infers the same.
    max_doc_update_iter : the steps of inference.
    random_state : a whole number gives the model of the command line's --seed.
    distribute_model : whether each rank of a `comm` keeps only some words' counts, so that the
        model may be larger than a rank. All ranks must then call `save`, `top_words` and
        `components_` too, and the model does not pickle.
    stop_words : for texts, the words to leave out: "english", a list, or None.
    phrases : for texts, whether frequent neighbours count as one word; "auto" does so in prose.
    min_documents, max_share : for texts, words of fewer documents, or of a larger share of them,
        are left out.
    """

    _model_class = "TopicModel"

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float = 0.01,
        learn_alpha: bool = False,
        max_iter: int = 200,
        n_averaged: int = 8,
        inference: Literal["expectation", "sampling"] = "expectation",
        max_doc_update_iter: int = 100,
        random_state: Any = 0,
        distribute_model: bool = False,
        stop_words: Literal["english"] | Iterable[str] | None = "english",
        phrases: Literal["auto"] | bool = "auto",
        min_documents: int = 1,
        max_share: float = 1.0,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.learn_alpha = learn_alpha
        self.max_iter = max_iter
        self.n_averaged = n_averaged
        self.inference = inference
        self.max_doc_update_iter = max_doc_update_iter
        self.random_state = random_state
        self.distribute_model = distribute_model
        self.stop_words = stop_words
        self.phrases = phrases
        self.min_documents = min_documents
        self.max_share = max_share

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: None = None, *, vocabulary: Iterable[str] | None = None) -> Self:
        """`vocabulary` spells the columns' words, in their order; by default a frame's names do."""
        options = self._options()
        X = _texts.read_if_folder(X)
        model_class = core().TopicModelPart if self.distribute_model else core().TopicModel
        if (texts := _texts.texts_of_all_ranks(X)) is not None:
            if vocabulary is not None:
                raise InputError("vocabulary names the columns of counts, and X has texts")
            corpus = self._corpus_of(texts)
            model = model_class.train(corpus.counts, options)
            model.take_words(corpus)
            self.__dict__.pop("feature_names_in_", None)
        else:
            with _ranks.together():
                counts = _whole_counts(validate_data(self, X, **_checks()))
                names = getattr(self, "feature_names_in_", ()) if vocabulary is None else vocabulary
                words = _words_of(names)
                if words and len(words) != counts[1]:
                    message = f"the vocabulary has {len(words)} words, and X {counts[1]} columns"
                    raise InputError(message)
            model = model_class.train(counts, options)
            model.vocabulary = words
        self._take(model)
        self.n_iter_ = self.max_iter
        return self

    def fit_transform(self, X: Any, y: None = None, **options: Any) -> NDArray[np.float64]:
        """`fit` and then `transform`, with one reading of a folder."""
        X = _texts.read_if_folder(X)
        return self.fit(X, **options).transform(X)

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Adds documents to the model, which keeps its topics, priors and earlier counts.

        A model that came from texts also gains new texts' words. The first call is a `fit`.
        """
        if not hasattr(self, "_model"):
            return self.fit(X)
        options = self._options()
        X = _texts.read_if_folder(X)
        earlier = self._model
        if (texts := _texts.texts_of_all_ranks(X)) is not None:
            earlier = earlier.with_words_of(texts, *self._cut_offs())
        with _ranks.together():
            counts = self._counts(X, earlier)
        self._take(earlier.continued(counts, options))
        self.n_iter_ = self.max_iter
        return self

    def search(self, X: Any, n_components: Iterable[int]) -> list[TopicScore]:
        """Scores a model for each number of topics, and leaves this estimator as it is.

        Every tenth document is held out for the perplexity.
        """
        options = self._options()
        X = _texts.read_if_folder(X)
        texts = _texts.texts_of_all_ranks(X)
        with _ranks.together():
            sizes = [whole("n_components", size) for size in n_components]
            counts = _whole_counts(check_array(X, **_checks())) if texts is None else None
        if texts is not None:
            counts = self._corpus_of(texts).counts
        return [TopicScore(*score) for score in core().search_topics(counts, options, sizes)]

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each document's proportions of the topics."""
        check_is_fitted(self)
        X = _texts.read_if_folder(X)
        seed = _shared_seed(self.random_state)
        with _ranks.together():
            operands = self._counts(X, self._model), self._inference(seed)
        proportions: NDArray[np.float64] = self._model.infer(*operands)
        return proportions.reshape(-1, self._n_features_out)

    def perplexity(self, X: Any) -> float:
        """By document completion: a random half of each document is scored from the other half."""
        check_is_fitted(self)
        X = _texts.read_if_folder(X)
        seed = _shared_seed(self.random_state)
        with _ranks.together():
            operands = self._counts(X, self._model), self._inference(seed)
        return float(self._model.perplexity(*operands))

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-likelihood of the tokens that `perplexity` scores."""
        return -float(np.log(self.perplexity(X)))

    def top_words(
        self, count: int = 10, relevance: float = 1.0
    ) -> list[list[tuple[str | int, float]]]:
        """For each topic, its top words, or their columns, with their probabilities.

        A `relevance` of 1 gives the likeliest and 0 the most distinctive; 0.6 reads well.
        """
        check_is_fitted(self)
        words = self._model.vocabulary
        return [
            [(words[column] if words else column, chance) for column, chance in topic]
            for topic in self._model.top_words(whole("count", count), real("relevance", relevance))
        ]

    def best_documents(self, X: Any, count: int = 3) -> list[list[tuple[int, float]]]:
        """For each topic, the places in X of those that show it best, with their proportions."""
        best = self._best_documents(X, count, None)
        return [[(document.index, document.share) for document in topic] for topic in best]

    def save_page(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        *,
        names: Iterable[Any] | None = None,
        count: int = 10,
    ) -> None:
        """Writes an HTML page to browse the topics, with `count` of X's documents for each."""
        check_is_fitted(self)
        best = [] if X is None else self._best_documents(X, count, names)
        is_part = isinstance(self._model, core().TopicModelPart)
        model = self._model.gather() if is_part else self._model
        with _ranks.together():
            if info()["rank"] == 0:
                model.save_page(best, Path(path).stem, os.fspath(path))

    def pyldavis_data(self, X: Any) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, for these documents."""
        check_is_fitted(self)
        X = _texts.read_if_folder(X)
        seed = _shared_seed(self.random_state)
        with _ranks.together():
            counts, inference = self._counts(X, self._model), self._inference(seed)
        rows, cols, starts, columns, values = counts
        matrix = scipy.sparse.csr_array((values, columns, starts), (rows, cols), np.int64)
        return {
            "topic_term_dists": self.components_,
            "doc_topic_dists": self._model.infer(counts, inference).reshape(
                rows, self._n_features_out
            ),
            "doc_lengths": matrix.sum(axis=1),
            "vocab": self._model.vocabulary or [f"#{column}" for column in range(cols)],
            "term_frequency": matrix.sum(axis=0),
        }

    @property
    def components_(self) -> NDArray[np.float64]:
        """Topics by words, with rows that add up to 1. It is made anew each time."""
        check_is_fitted(self)
        probabilities: NDArray[np.float64] = self._model.topic_words()
        return probabilities.reshape(self._n_features_out, -1)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each word's column, as CountVectorizer takes it; empty if the model has none."""
        check_is_fitted(self)
        return {word: column for column, word in enumerate(self._model.vocabulary)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model as the command line does. The path has the old file or the new one."""
        check_is_fitted(self)
        # Saving must not draw from a generator.
        is_seed = isinstance(self.random_state, numbers.Integral)
        self._model.inference = self._inference(self.random_state if is_seed else 0)
        super().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, distribute_model: bool = False) -> Self:
        """A fitted estimator, from `save` or the command line. Training settings are not stored."""
        if not distribute_model:
            return super().load(path)
        estimator = cls(distribute_model=True)
        estimator._adopt(core().TopicModelPart.load(os.fspath(path)))
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "_model") and isinstance(self._model, core().TopicModelPart):
            raise TypeError("a distributed model does not pickle; let all ranks call save")
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**LDA().get_params(), **state})

    def _take(self, model: Any) -> None:
        self._model = model
        self.doc_topic_prior_ = np.array(model.alpha)
        self.topic_word_prior_ = model.beta
        self.coherence_ = np.array(model.coherence)
        self._n_features_out = len(self.doc_topic_prior_)
        self.n_features_in_ = model.words

    def _adopt(self, model: Any) -> None:
        self._take(model)
        self.n_components = self._n_features_out
        if (inference := model.inference) is not None:
            self.inference = "expectation" if inference.uses_expectations else "sampling"
            self.max_doc_update_iter = inference.sweeps
            self.random_state = inference.seed

    def _options(self) -> Any:
        seed = _shared_seed(self.random_state)
        alpha = self.doc_topic_prior
        with _ranks.together():
            return core().TopicOptions(
                whole("n_components", self.n_components),
                whole("max_iter", self.max_iter),
                None if alpha is None else real("doc_topic_prior", alpha),
                real("topic_word_prior", self.topic_word_prior),
                bool(self.learn_alpha),
                seed,
                whole("n_averaged", self.n_averaged),
            )

    def _cut_offs(self) -> tuple[int, float]:
        if not 0 < real("max_share", self.max_share) <= 1:
            raise InputError(f"max_share is {self.max_share}; it must be above 0, and at most 1")
        return whole("min_documents", self.min_documents), float(self.max_share)

    def _corpus_of(self, texts: list[str]) -> Any:
        if isinstance(self.stop_words, str):
            place_of("stop_words", self.stop_words, ("english",))
            stop_words = core().english_stop_words()
        else:
            stop_words = [] if self.stop_words is None else sorted(map(str, self.stop_words))
        if self.phrases not in ("auto", True, False):
            raise InputError(f"phrases is {self.phrases!r}; it must be 'auto', True or False")
        phrases = ("auto", True, False).index(self.phrases)
        return core().Corpus.of_texts(texts, stop_words, phrases, *self._cut_offs())

    def _best_documents(self, X: Any, count: int, names: Iterable[Any] | None) -> Any:
        check_is_fitted(self)
        X = _texts.read_if_folder(X)
        seed = _shared_seed(self.random_state)
        with _ranks.together():
            operands = (
                self._counts(X, self._model),
                self._inference(seed),
                whole("count", count),
                [
                    str(name).encode(errors="replace").decode()  # A file's may be no Unicode.
                    for name in (_texts.names_of(X) if names is None else names)
                ],
                [_texts.excerpt_of(text) for text in _texts.texts_of(X) or ()],
            )
        return self._model.best_documents(*operands)

    def _inference(self, random_state: Any) -> Any:
        return core().InferenceOptions(
            whole("max_doc_update_iter", self.max_doc_update_iter),
            seed_of(random_state),
            place_of("inference", self.inference, ("sampling", "expectation")) == 1,
        )

    def _counts(self, X: Any, model: Any) -> _arrays.Csr:
        """New documents, in the model's columns."""
        counts: _arrays.Csr
        if (texts := _texts.texts_of(X)) is not None:
            counts, unknown = model.match_texts(texts)
        elif names := self._words_to_match(X):
            own = _whole_counts(check_array(X, **_checks()))
            counts, unknown = model.match_counts(own, names)
            if unknown > 0 and len(counts[4]) == 0:
                raise InputError(f"no column of X, such as {names[0]!r}, is a word of the model")
        else:
            return _whole_counts(validate_data(self, X, reset=False, **_checks()))
        if unknown > 0:
            message = (
                f"{unknown} tokens are of words that the model does not know, and are left out"
            )
            warnings.warn(message, stacklevel=3)
        return counts

    def _words_to_match(self, X: Any) -> list[str]:
        """A frame's names, unless they are no words or just those that `fit` had."""
        names = list(getattr(X, "columns", ()))
        are_words = all(isinstance(name, str) for name in names)
        are_fitted = names == list(getattr(self, "feature_names_in_", ()))
        return names if are_words and not are_fitted and self._model.vocabulary else []
