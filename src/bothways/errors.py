"""The one exception that stands for a mistake the user can mend."""

from collections.abc import Collection
from importlib import import_module
from typing import Any


class BothwaysError(ValueError):
    """Bad input or a bad option. The message names the cause and the fix."""


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    """Refuse a value that is not among an option's choices."""
    if value not in choices:
        raise BothwaysError(f"{option} must be one of {', '.join(choices)}, not {value!r}.")


def import_extra(module: str, extra: str) -> Any:
    """A module of an optional extra, or a refusal that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise BothwaysError(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). Install "
            f"it with: pip install 'bothways[{extra}]'"
        ) from error
