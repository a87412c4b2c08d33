"""A run's own SLURM jobs, known by the ids in submitit's file names."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path


def job_ids(folder: Path) -> list[str]:
    """Of an array, its own id: that covers all its tasks."""
    names = (path.name for path in folder.glob(".submitit/*/*_submi*"))
    return sorted({match[1] for name in names if (match := re.match(r"([0-9]+)_", name))})


def _run(*command: str) -> subprocess.CompletedProcess[str] | None:
    # A user's own filters, such as SQUEUE_STATES=running, would hide jobs that have not ended.
    plain = {
        name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))
    }
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=False, env=plain)
    return None


def all_ended(folder: Path) -> bool:
    """True only when the queue answers that it holds none of them: a silent controller proves nothing."""
    ids = job_ids(folder)
    answer = _run("squeue", "--all", "--noheader", "--format=%i", f"--jobs={','.join(ids)}") if ids else None
    if answer is None:
        return False
    return not answer.stdout.strip() if answer.returncode == 0 else "Invalid job id" in answer.stderr


def cancel(folder: Path) -> None:
    if ids := job_ids(folder):
        _run("scancel", "--quiet", *ids)
