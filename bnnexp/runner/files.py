"""Writing files so that a reader sees the old one or the new one, never a part."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as temporary:
        # A path typed in another encoding reaches Python as lone surrogates.
        temporary.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )


def write_over(path: Path, content: bytes) -> None:
    """`write` to a name that the user chose: through a symbolic link, and keeping an existing file's mode."""
    with replacing(target := Path(os.path.realpath(path))) as temporary:
        if target.exists():
            temporary.touch(0o600)
            shutil.copymode(target, temporary)
        temporary.write_bytes(content)


def refresh(folder: Path) -> None:
    """Makes an NFS client forget which files it found missing, as it does when it sees the folder change."""
    with suppress(OSError):
        os.utime(folder)
    # Where we may not touch the folder, opening it still fetches its time of change.
    with suppress(OSError):
        os.scandir(folder).close()


def out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain(error: OSError) -> str:
    """One plain line for a fault of the file system. Its notes give the fixes that only a command knows."""
    place = f"{error.filename}: " if error.filename else ""
    fix = ", or ".join(["; free some space", *getattr(error, "__notes__", ())]) if out_of_space(error) else ""
    return f"{place}{error.strerror or error}{fix}"
