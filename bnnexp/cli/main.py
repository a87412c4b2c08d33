"""The entry point and its exit status. It imports no library until it can handle Ctrl-C."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

from bnnexp.commands.signals import handled_by
from bnnexp.errors import UserError
from bnnexp.runner.garbage import collect_rarely

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def _silence() -> None:
    """Python would otherwise flush into the closed pipe as it ends, and exit with 120."""
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _drop_unwritten() -> None:
    """Python would otherwise try a full stdout again as it ends, and print a second, obscure message."""
    try:
        sys.stdout.flush()
    except OSError:
        _silence()


def _say(message: object) -> None:
    try:
        print(f"bnnexp: {message}", file=sys.stderr, flush=True)
    except BrokenPipeError:
        _silence()


def _leave(number: int, frame: Any) -> NoReturn:
    """While there is nothing to tidy up. A library that is being imported might swallow an exception."""
    with suppress(OSError):
        os.write(2, b"bnnexp: interrupted\n")
    os._exit(128 + number)


def main(argv: list[str] | None = None) -> int:
    """Exit status: 0 done, 1 a failure while computing, 2 the user's mistake, 128 + n after signal n."""
    # One thread a process, set before numpy loads: workers fill the cores, and sums keep their order.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    collect_rarely()
    if sys.stdout is None:
        _say("standard output is closed; redirect it to /dev/null instead")
        return 1
    with handled_by(_leave):
        try:
            from bnnexp.cli.dispatch import dispatch

            status = dispatch(sys.argv[1:] if argv is None else argv)
            print(end="", flush=True)  # a closed pipe shows only when it is written to
            return status
        except UserError as error:
            _say(error)
            return 2
        except KeyboardInterrupt as interrupt:
            _say("interrupted; an experiment keeps what finished for the same command, unless cache=false")
            return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
        except BrokenPipeError:
            _silence()
            return 128 + signal.SIGPIPE
        except OSError as error:
            from bnnexp.runner.files import explain

            _say(explain(error))
            _drop_unwritten()
            return 1
