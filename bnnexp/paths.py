"""Paths as users type them."""

import os
from pathlib import Path


def typed_path(text: str | os.PathLike[str]) -> Path:
    # Path.expanduser raises for "~name" where no such user exists, and that may be a file's name.
    return Path(os.path.expanduser(text))  # noqa: PTH111
