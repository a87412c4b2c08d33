"""The vector registers of the processor that numba compiles for."""

import platform
from typing import NamedTuple

import numba
from numba.core.codegen import get_host_cpu_features


class Registers(NamedTuple):
    lanes: int  # single-precision numbers in each
    number: int

    @property
    def masks(self) -> bool:
        """Whether any instruction can be masked."""
        return self == AVX512


AVX512, AVX2, NEON, SSE = Registers(16, 32), Registers(8, 16), Registers(4, 32), Registers(4, 16)


def registers_of(machine: str, features: str) -> Registers:
    """From `platform.machine()` and LLVM's list of features, such as "+avx2,-avx512f"."""
    present = features.split(",")
    if machine.lower() in ("aarch64", "arm64"):
        return NEON
    if "+avx512f" in present:
        return AVX512
    return AVX2 if "+avx2" in present or "+avx" in present else SSE


def _features() -> str:
    """NUMBA_CPU_FEATURES where it is set, since numba then uses no others."""
    chosen = vars(numba.config)["CPU_FEATURES"]
    return str(get_host_cpu_features() if chosen is None else chosen)


# LLVM lowers any width to any processor, so a wrong choice is slow and no more.
REGISTERS = registers_of(platform.machine(), _features())
