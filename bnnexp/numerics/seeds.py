"""Stable digests of values, and the seeds that derive from them."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare
        }
        # Two likelihoods may differ in nothing but their class.
        return [type(value).__qualname__, fields]
    raise TypeError(f"cannot digest a {type(value).__name__}")


def digest(*values: Any) -> str:
    """SHA-256 of numbers, strings, arrays and dataclasses of them, the same in every process.

    A dataclass field with `compare=False` is left out: the place of a file, say, beside its checksum.
    """
    return hashlib.sha256(json.dumps(values, default=_plain, sort_keys=True).encode()).hexdigest()


def seed_from(*values: Any) -> int:
    """A 32-bit seed that depends on these values alone."""
    return int(digest(*values)[:8], 16)
