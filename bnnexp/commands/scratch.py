"""Folders for results that no later command reuses, and what killed commands leave in the cache."""

import hashlib
import platform
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

ABANDONED_SECONDS = 7 * 24 * 3600


def _prefix() -> str:
    """Names this machine, since on some network mounts no other can see its locks."""
    return f"scratch-{hashlib.sha256(platform.node().encode()).hexdigest()[:8]}-"


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Raises an `OSError` if another process does. The lock is beside the folder, and so can precede it."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    folder = root / f"{_prefix()}{uuid.uuid4().hex}"
    with ExitStack() as stack:
        with suppress(OSError):  # where nothing can be locked, no other command can take the folder either
            stack.enter_context(_owning(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.mkdir()
        yield folder


@contextmanager
def resumable_folder(root: Path, name: str) -> Iterator[Path]:
    """It outlives only a command that is interrupted or killed, for the next one that gives its name."""
    folder = root / f"resume-{name}"
    with ExitStack() as stack:
        try:
            stack.enter_context(_owning(folder))
        except OSError:  # another command has it, or may have it
            folder = stack.enter_context(scratch_folder(root))
        folder.mkdir(exist_ok=True)
        try:
            yield folder
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)


def _long_unchanged(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > ABANDONED_SECONDS


def remove_abandoned(root: Path) -> None:
    """Scratch folders whose command has ended, and entries that were never written to the end."""
    for path in root.iterdir():
        with suppress(OSError):  # in use, another user's, or just removed by another command
            if path.suffix == ".part" and _long_unchanged(path):
                path.unlink()
            is_scratch = path.name.startswith(("scratch-", "resume-")) and path.is_dir()
            if is_scratch and (path.name.startswith(_prefix()) or _long_unchanged(path)):
                with _owning(path):
                    shutil.rmtree(path)
