"""The errors that fasteval raises on purpose. Their messages are written for the user."""

from importlib import import_module
from types import ModuleType


class FastevalError(Exception):
    """Is the base of every error that fasteval raises on purpose.

    Its one argument is the message, which the command prints before it exits with status 2.

    >>> try:
    ...     fe.describe("absent.csv")
    ... except fe.FastevalError as error:
    ...     print(error)
    absent.csv: no such file or folder.
    """


class InputError(FastevalError, ValueError):
    """Says that data cannot be used as it is. It is also a `ValueError`.

    Its one argument is the message.

    >>> try:
    ...     fe.metrics.max_error([1, 2], [1])
    ... except fe.InputError as error:
    ...     print(error)
    The columns must have the same number of rows, but y_true has 2, y_pred has 1.
    """


class UsageError(FastevalError, ValueError):
    """Says that an option is malformed, or does not go with the others. It is also a `ValueError`.

    Its one argument is the message.

    >>> try:
    ...     fe.RatingScale(5, 1)
    ... except fe.UsageError as error:
    ...     print(error)
    A scale runs from a lower number to a higher one, not 5 to 1 by 1.
    """


class LimitError(FastevalError):
    """Says that a job is past a documented limit or the memory budget.

    Its one argument is the message.

    >>> try:
    ...     fe.describe(pl.DataFrame(np.ones((1, 10_001))))
    ... except fe.LimitError as error:
    ...     print(str(error)[:55])
    data frame has 10,001 columns, and the limit is 10,000.
    """


class OutputError(FastevalError):
    """Says that a file could not, or must not, be written.

    Its one argument is the message.

    >>> try:
    ...     fe.generate("ratings.csv", rows=5000)
    ... except fe.OutputError as error:
    ...     print(error)
    ratings.csv already exists. Give --force to replace it.
    """


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f'This needs {module}, which comes with the "{extra}" extra. '
            f'In the fasteval folder, run: pip install ".[{extra}]"'
        ) from error
