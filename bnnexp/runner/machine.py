"""What this process may use of the machine."""

import os
import platform
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from joblib import cpu_count


def cores() -> int:
    """Counted by affinity and a container's quota, and within a SLURM job by what it was given."""
    return min(int(cpu_count()), int(os.environ.get("SLURM_CPUS_PER_TASK") or cpu_count()))


def memory() -> int:
    """Bytes of memory, or the container's limit if that is less."""
    total = int(psutil.virtual_memory().total)
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            total = min(total, int(Path(limit).read_text()))
    return total


@cache
def processor() -> str:
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    # Elsewhere Python knows only its family, which would pass two machines for one.
    return f"{platform.machine()} {zlib.crc32(platform.node().encode()):08x}"


def hardware() -> dict[str, Any]:
    return {
        "processor": processor(),
        "cores": cores(),
        "memory_gb": round(memory() / 1e9, 1),
        "system": f"{platform.system()} {platform.machine()}",
    }
