"""One worker process, which never outlives its parent.

The pools of joblib and of the standard library fail every pending step when one process dies. A process
with a pipe of its own loses one step, and we know which.
"""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

from bnnexp.errors import UserError
from bnnexp.runner.containment import contained
from bnnexp.runner.files import explain, out_of_space
from bnnexp.runner.forking import can_fork
from bnnexp.runner.garbage import collect_rarely

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""  # the traceback
    fatal: bool = False  # the steps still to come would fail too

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, OSError):
            message = explain(error)
        else:
            message = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        return cls(message, "".join(traceback.format_exception(error)), out_of_space(error))


def when_parent_ends(action: Callable[[], None]) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            action()

    threading.Thread(target=watch, daemon=True).start()


def _keep_freed_memory() -> None:
    """glibc would hand a loop's temporary arrays back to the system, and fault them in again at each step."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 2**25)
    mallopt(_M_TRIM_THRESHOLD, 2**27)


def _serve(pipe: Connection, parent: int, prepare: Callable[[], None] | None) -> None:
    # Ctrl-C reaches the whole process group, and the parent decides what becomes of its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    if sys.platform == "linux":
        _keep_freed_memory()
    if prepare:
        prepare()
    elif sys.platform == "linux":
        # A watching thread would have to wait for compiled code to release the interpreter.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        when_parent_ends(lambda: os._exit(1))
    collect_rarely()
    gc.freeze()  # what was inherited is never walked, so its pages stay shared
    while os.getppid() == parent:
        try:
            call = pipe.recv()
        except EOFError:
            return
        try:
            with contained():
                result = call()
            pipe.send(result)
        except Exception as error:
            pipe.send(Failure.of(error))
        gc.collect(1)  # a cycle may hold a step's arrays


class Worker:
    """`prepare` runs first in the new process, and then has to see to its ending with the parent."""

    def __init__(self, fork: bool, prepare: Callable[[], None] | None = None) -> None:
        method = "fork" if fork and can_fork() else "spawn"
        if method == "spawn":
            # A child is told the default method, and knows none called "loky", as it is in joblib's jobs.
            multiprocessing.set_start_method(method, force=True)
            # Left to the first child, starting the tracker would unblock the signals below.
            resource_tracker.ensure_running()
        context: Any = multiprocessing.get_context(method)
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, os.getpid(), prepare))
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        theirs.close()

    def start(self, call: Callable[[], Any]) -> None:
        try:
            self.pipe.send(call)
        except ConnectionError:
            self.process.kill()  # `result` reports it

    def result(self) -> Any:
        """Waits for the call's value, or its `Failure`."""
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            cause = (
                f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            )
            hint = "; if it ran out of memory, lower workers" if code == -signal.SIGKILL else ""
            return Failure(f"its worker {cause}{hint}")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
