"""Ctrl-C and SIGTERM. The entry point imports this before it can handle either, so it stays light."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NoReturn


@contextmanager
def handled_by(handler: Callable[[int, Any], None]) -> Iterator[None]:
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            # A script's background job ignores Ctrl-C, which is meant for the foreground.
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _interrupt(number: int, frame: Any) -> NoReturn:
    raise KeyboardInterrupt(number)


def unwinding() -> AbstractContextManager[None]:
    """For work that has to tidy up: within it, either signal raises `KeyboardInterrupt(number)`."""
    return handled_by(_interrupt)
