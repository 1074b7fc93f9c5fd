"""The errors that fasteval raises on purpose. Their messages are written for the user."""

from importlib import import_module
from types import ModuleType


class FastevalError(Exception):
    """Base of every error below. The command prints its message and exits with status 2."""


class InputError(FastevalError, ValueError):
    """Data that cannot be used as it is."""


class UsageError(FastevalError, ValueError):
    """An option that is malformed, or that does not go with the others."""


class LimitError(FastevalError):
    """A job that is past a documented limit or the memory budget."""


class OutputError(FastevalError):
    """A file that could not, or must not, be written."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f'This needs {module}, which comes with the "{extra}" extra. '
            f'In the fasteval folder, run: pip install ".[{extra}]"'
        ) from error
