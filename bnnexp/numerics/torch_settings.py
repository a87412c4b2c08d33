"""torch's global settings belong to the caller, and must change no fit or prediction."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

# A setting's getter and setter, and the value that a worker of the command has.
Setting = tuple[Callable[[], Any], Callable[[Any], None], Any]


def _precisions() -> list[Setting]:
    """Those of torch 2.9 and later, each before any that inherits from it.

    The public `torch.backends.mkldnn.fp32_precision` reads one of them and sets another.
    """
    get, put = (getattr(torch._C, f"_{verb}_fp32_precision_{verb}ter", None) for verb in ("get", "set"))
    places = [("generic", "all"), *(("mkldnn", own) for own in ("all", "matmul", "conv", "rnn"))]
    places += [("cuda", "all"), ("cuda", "matmul")]
    return [(partial(get, *place), partial(put, *place), "none") for place in places] if get and put else []


def _matmul_precision() -> str:
    try:
        return torch.get_float32_matmul_precision()
    except RuntimeError:  # the newer settings contradict it
        return "highest"


_GLOBAL: tuple[Setting, ...] = (
    (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    *_precisions(),
    (_matmul_precision, torch.set_float32_matmul_precision, "highest"),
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
