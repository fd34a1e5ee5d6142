"""Convoy's exceptions. Running out of memory is a MemoryError."""

from numpy.linalg import LinAlgError


class ConvoyError(RuntimeError):
    """A failure that is not the input's fault."""


class InputError(ValueError):
    """Input or a setting that cannot be used."""


class SingularError(LinAlgError, RuntimeError):
    """No trustworthy answer exists: the matrix is singular, or too close to it.

    It is what NumPy raises for that, and what SciPy's splu does.
    """
