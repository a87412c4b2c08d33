"""torch's global settings belong to the caller, and must change no fit or prediction."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

import torch

# A setting's getter and setter, and the value that a worker of the command has.
TorchSetting = tuple[Callable[[], Any], Callable[[Any], None], Any]


def _precisions() -> list[TorchSetting]:
    """Those of torch 2.9 and later, each before any that inherits from it."""
    if not hasattr(torch.backends, "fp32_precision"):
        return []
    places = attrgetter("cudnn", "cuda.matmul", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn")(torch.backends)
    return [
        (partial(getattr, place, "fp32_precision"), partial(setattr, place, "fp32_precision"), "none")
        for place in (torch.backends, *places)
    ]


def _matmul_precision() -> str:
    try:
        return torch.get_float32_matmul_precision()
    except RuntimeError:  # the newer settings contradict it
        return "highest"


_GLOBAL: tuple[TorchSetting, ...] = (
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
