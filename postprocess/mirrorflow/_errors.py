"""The exceptions that the package raises."""


class ResultError(ValueError):
    """A folder does not hold the results that were asked for, or they are damaged."""


class SolverError(RuntimeError):
    """The solver did not finish. The text is its own message, and `status` its exit status."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
