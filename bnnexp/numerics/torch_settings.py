"""torch's global settings belong to the caller, and must change no fit or prediction."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

# Each setting's getter and setter, and the value that a worker of the command has.
_GLOBAL: tuple[tuple[Callable[[], Any], Callable[[Any], None], Any], ...] = (
    (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
    (torch.get_num_threads, torch.set_num_threads, 1),
)
# Threads share those settings, so one must not put the caller's back while another is still at work.
_LOCK = threading.RLock()


def _ensure(get: Callable[[], Any], put: Callable[[Any], None], value: Any) -> None:
    if get() != value:
        put(value)


@contextmanager
def standard_torch() -> Iterator[None]:
    """Meanwhile torch has its defaults, on one thread of the CPU. It serves as a decorator too."""
    with _LOCK, torch.autocast("cpu", enabled=False), torch.inference_mode(False), ExitStack() as restore:
        for get, put, standard in _GLOBAL:
            # The user's own code may run meanwhile, and change a setting too.
            restore.callback(_ensure, get, put, get())
            _ensure(get, put, standard)
        # This context slows every call of torch, so it is entered only where it has to be.
        if torch.get_default_device().type != "cpu":
            restore.enter_context(torch.device("cpu"))
        yield
