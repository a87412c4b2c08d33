"""The user's code runs in our processes, and must neither move their folder nor write to their stdout."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout, suppress
from pathlib import Path

from bnnexp.runner.forking import watching_threads

STDOUT, STDERR = 1, 2


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        stream.flush()
    ctypes.CDLL(None).fflush(None)


@contextmanager
def contained() -> Iterator[None]:
    """Whatever is printed meanwhile goes to stderr, be it by Python, a library or another program."""
    with watching_threads(), ExitStack() as restore:
        with suppress(OSError):  # a folder that is gone, or a closed stream, needs no protection
            restore.enter_context(chdir(Path.cwd()))
        with suppress(OSError, ValueError):
            _flush()
            restore.callback(os.close, kept := os.dup(STDOUT))
            restore.callback(os.dup2, kept, STDOUT)
            os.dup2(STDERR, STDOUT)
            restore.callback(_flush)
        restore.enter_context(redirect_stdout(sys.stderr))
        yield
