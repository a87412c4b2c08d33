"""The file that `--to` names, checked before any work."""

import os
from pathlib import Path

from bnnexp.errors import UserError


def check_writable(folder: Path, flag: str) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UserError(f"{nearest} is not a folder; choose another {flag}")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"cannot write to {nearest}; change its permissions, or choose another {flag}")


def check_destination(to: Path, *inputs: str | Path) -> None:
    """It is replaced whole, which would destroy an input, or a device such as /dev/null."""
    if to.exists() and not to.is_file():
        raise UserError(f"--to {to} is not an ordinary file; give a file's name")
    if os.path.realpath(to) in (os.path.realpath(os.path.expanduser(path)) for path in inputs):  # noqa: PTH111
        raise UserError(f"--to {to} would overwrite an input; choose another name")
    check_writable(to.parent, "--to")
