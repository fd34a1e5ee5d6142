"""Topic models."""

import warnings
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from convoy import _arrays
from convoy._estimator import Estimator, real, seed_of, whole
from convoy._runtime import core, place_of
from convoy.errors import InputError


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Latent Dirichlet allocation by Gibbs sampling, on a document-term matrix of counts.

    Parameters
    ----------
    n_components : the topics, up to 65,535.
    doc_topic_prior : alpha, for each topic. By default 0.1, or 50 / topics if that is less.
    topic_word_prior : beta, for each word.
    learn_alpha : whether to learn an alpha for each topic.
    max_iter : the sweeps over the corpus.
    n_averaged : the late sweeps that the model is the mean of.
    inference : "expectation" gives a document the same topics whatever it is passed with.
        "sampling" is the command line's method, and runs on GPUs too.
    max_doc_update_iter : the steps of inference.
    random_state : a whole number gives the model of the command line's --seed.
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: None = None, *, vocabulary: Iterable[str] | None = None) -> Self:
        """`vocabulary` spells the columns' words, in their order; by default a frame's names do."""
        counts = self._counts(X, reset=True)
        if isinstance(vocabulary, dict):
            vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
        names = getattr(self, "feature_names_in_", ()) if vocabulary is None else vocabulary
        words = [str(word) for word in names]
        if words and len(words) != counts[1]:
            raise InputError(f"the vocabulary has {len(words)} words, and X {counts[1]} columns")
        alpha = self.doc_topic_prior
        options = core().TopicOptions(
            whole("n_components", self.n_components),
            whole("max_iter", self.max_iter),
            None if alpha is None else real("doc_topic_prior", alpha),
            real("topic_word_prior", self.topic_word_prior),
            bool(self.learn_alpha),
            seed_of(self.random_state),
            whole("n_averaged", self.n_averaged),
        )
        model = core().TopicModel.train(counts, options)
        model.vocabulary = words
        self._take(model)
        self.n_iter_ = self.max_iter
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each document's proportions of the topics."""
        check_is_fitted(self)
        proportions: NDArray[np.float64] = self._model.infer(self._counts(X), self._inference())
        return proportions.reshape(-1, self._n_features_out)

    def perplexity(self, X: Any) -> float:
        """By document completion: half of each document's tokens are scored from the others."""
        check_is_fitted(self)
        return float(self._model.perplexity(self._counts(X), self._inference()))

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-likelihood of the tokens that `perplexity` scores."""
        return -float(np.log(self.perplexity(X)))

    def top_words(self, count: int = 10) -> list[list[tuple[str | int, float]]]:
        """For each topic, its likeliest words, or their columns, with their probabilities."""
        check_is_fitted(self)
        words = self._model.vocabulary
        return [
            [(words[column] if words else column, chance) for column, chance in topic]
            for topic in self._model.top_words(whole("count", count))
        ]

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

    def _take(self, model: Any) -> None:
        self._model = model
        self.doc_topic_prior_ = np.array(model.alpha)
        self.topic_word_prior_ = model.beta
        self.coherence_ = np.array(model.coherence)
        self._n_features_out = len(self.doc_topic_prior_)

    def _adopt(self, model: Any) -> None:
        self._take(model)
        self.n_components = self._n_features_out
        self.n_features_in_ = model.words

    def _inference(self) -> Any:
        return core().InferenceOptions(
            whole("max_doc_update_iter", self.max_doc_update_iter),
            seed_of(self.random_state),
            place_of("inference", self.inference, ("sampling", "expectation")) == 1,
        )

    def _counts(self, X: Any, reset: bool = False) -> _arrays.Csr:
        matrix = _arrays.as_csr(validate_data(self, X, accept_sparse="csr", reset=reset), "X")
        check_non_negative(matrix, "LDA")
        rows, cols, starts, words, counts = _arrays.parts_of(matrix, matrix.dtype)
        if counts.dtype.kind == "f" and np.any(counts != np.ceil(counts)):
            message = "X has counts that are not whole, and they are rounded up"
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            counts = np.ceil(counts)
        if counts.max(initial=0) >= _arrays.LARGEST_INDEX:
            raise InputError(f"X has a count of {counts.max()}; counts must be under 2^31")
        return rows, cols, starts, words, _arrays.contiguous(counts, np.int32)
