"""The sampler against its peers on one core, as Markdown: `python -m benchmarks [SECTION ...]`."""

import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

SECTIONS = ("gradient", "shapes", "images", "breakdown", "efficiency", "scaling", "agreement", "langevin")


def use_one_core() -> None:
    """Call before any numerical library is imported: they size their thread pools then."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
    os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")
    # It can hold numpy to a narrower core than this one, which would understate the limit.
    os.environ.pop("OPENBLAS_CORETYPE", None)


def limit_to_avx2() -> None:
    """Forbids both compilers every later instruction set. Call before numba or JAX is imported.

    XLA's ready-made products still use AVX-512. Switching them off would slow JAX more than AVX2 does.
    """
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    if not features.get("avx2"):
        raise SystemExit("--avx2 needs a processor that has AVX2.")
    features.update({name: False for name in features if name.startswith(("avx512", "avx10", "evex", "amx"))})
    os.environ["NUMBA_CPU_FEATURES"] = features.flatten()
    os.environ["XLA_FLAGS"] += " --xla_cpu_max_isa=AVX2"
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"


def machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    from bnnexp.numerics.kernel.simd import LANES
    from bnnexp.runner.machine import processor

    packages = [name for name in ("numba", "torch", "jax", "blackjax", "numpyro") if find_spec(name)]
    return (
        f"One core of {processor()} ({get_host_cpu_name()}) at {LANES} lanes, "
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in packages)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default all"
    )
    parser.add_argument("--avx2", action="store_true", help="keep numba and XLA from compiling for AVX-512")
    arguments = parser.parse_args()
    sections = arguments.sections or SECTIONS
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")
    use_one_core()
    if arguments.avx2:
        limit_to_avx2()
    print(machine())
    for section in sections:
        print("\n" + import_module(f"benchmarks.{section}").report(), flush=True)


if __name__ == "__main__":
    main()
