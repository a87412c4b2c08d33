import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from bnnexp.numerics.kernel import processor

# The registers are fixed when the kernel is imported, so each kind needs a process of its own.
WITH_REGISTERS = """
import gc, sys, pytest
gc.disable()
from bnnexp.numerics.kernel import processor
processor.REGISTERS = getattr(processor, sys.argv[1])
from bnnexp.numerics.kernel.simd import LANES
assert LANES == processor.REGISTERS.lanes
sys.exit(pytest.main(["-q", "-x", "-p", "no:cacheprovider", *sys.argv[2:]]))
"""
FOREIGN = [name for name in ("NEON", "AVX2", "AVX512") if getattr(processor, name) != processor.REGISTERS]


@pytest.mark.slow
@pytest.mark.parametrize("name", FOREIGN)
def test_gradients_match_autograd_at_the_widths_of_other_processors(name, tmp_path):
    files = [Path(__file__).with_name(file) for file in ("test_density.py", "test_normals.py")]
    files.append(Path(__file__).parents[1] / "target/test_back_ends.py")
    # One likelihood serves for the two largest grids: other tests there take every likelihood to each width.
    chosen = "not (both_back_ends or nan_in_one_row) or Bernoulli"
    command = [sys.executable, "-c", WITH_REGISTERS, name, *files, "-k", chosen]
    # Optimising is most of the time, and without fastmath it changes no value.
    environment = {**os.environ, "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("machine", "features", "expected"),
    [
        ("x86_64", "+avx,+avx2,+avx512f,+fma", (16, 32)),
        ("AMD64", "+avx,+avx2,-avx512f,-avx512fp16", (8, 16)),
        ("x86_64", "", (4, 16)),
        ("arm64", "", (4, 32)),
        ("aarch64", "+neon,+sve", (4, 32)),
    ],
)
def test_registers_follow_the_processor(machine, features, expected):
    assert processor.registers_of(machine, features) == expected


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names features of x86")
def test_numbas_features_choose_the_width_and_each_width_has_its_own_cache():
    script = "from bnnexp.numerics.kernel import compiling, simd; print(simd.LANES, compiling._DIGEST)"
    narrow, wide = (
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, "NUMBA_CPU_FEATURES": features}, text=True
        ).split()
        for features in ("+avx2", "+avx2,+avx512f")
    )
    assert (narrow[0], wide[0]) == ("8", "16")
    assert narrow[1] != wide[1]
