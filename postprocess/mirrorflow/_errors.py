"""The exceptions that the package raises, and its warnings."""

import inspect
import warnings

BAD_INPUT, STOPPED = 2, 75  # exit statuses


class ResultError(ValueError):
    """A folder does not hold the results that were asked for, or they are damaged."""


class SolverError(RuntimeError):
    """The solver did not finish. The text is its own message, and `status` its exit status.

    `code` and `fields` are those of its diagnostic, if it gave one.
    """

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
        self.code: str | None = None
        self.fields: dict[str, object] = {}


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
