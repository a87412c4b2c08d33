"""Values inside lists, tuples and dictionaries, as torch's operations and modules hold their tensors."""

from collections.abc import Callable
from typing import Any


def leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | dict):
        return [
            leaf for own in (value.values() if isinstance(value, dict) else value) for leaf in leaves(own)
        ]
    return [value]


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """A subclass of those containers counts as a single value, since it may be built in any way."""
    if type(value) is dict:
        return {key: mapped(function, own) for key, own in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(function, own) for own in value)
    return function(value)
