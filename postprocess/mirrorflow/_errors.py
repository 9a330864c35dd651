"""The exceptions that the package raises, and its warnings."""

import inspect
import warnings
from collections.abc import Mapping

BAD_INPUT, STOPPED = 2, 75  # exit statuses


class ResultError(ValueError):
    """A folder does not hold the results that were asked for, or they are damaged."""


class SolverError(RuntimeError):
    """The solver did not finish. The text is its own message, and `status` its exit status.

    `code` and `fields` are those of its diagnostic, if it gave one.
    """

    def __init__(
        self,
        message: str,
        status: int = 1,
        code: str | None = None,
        fields: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.fields = status, code, dict(fields or {})


class InputError(SolverError, ValueError):
    """The solver refused what it was given, and changed nothing."""


class EntropyWarning(UserWarning):
    """The entropy is in doubt, and the other numbers hold."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """A warning at the caller's own line, however deep in the package it arises."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
