"""Filling the cache through a launcher's jobs, and watching them."""

import json
import os
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from bnnexp.commands import slurm
from bnnexp.errors import UserError
from bnnexp.runner import machine
from bnnexp.runner.cache import Cache
from bnnexp.runner.files import refresh, write
from bnnexp.runner.pool import Skipped, Step, execute, missing_steps, step_of
from bnnexp.runner.progress import Progress
from bnnexp.runner.request import Request
from bnnexp.runner.unit import Unit, with_needs
from bnnexp.runner.worker import Failure, Worker, when_parent_ends

POLL_INTERVAL = 1.0
QUEUE_INTERVAL = 5.0
# By default an NFS client remembers for up to 60 seconds that a file was missing.
NFS_SECONDS = 70.0


class Launcher(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> dict[str, Any]: ...

    def launch(self, jobs: list[Callable[[], None]], folder: Path, at_once: int) -> None: ...


@dataclass(frozen=True)
class Job:
    """It fills the cache and leaves a receipt that lists its failures. A job without one was cut short."""

    units: list[Unit]
    cache: Cache
    workers: int | None  # None: the cores that the cluster gave it
    fork: bool
    receipt: Path

    def __call__(self) -> None:
        # submitit ignores SIGTERM, which would keep a cancelled job computing until SLURM kills it.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # A queued job imports the code when it starts, and must not store its results under older keys.
        if any(replace(unit).key != unit.key for unit in with_needs(self.units).values()):
            changed = Failure("the code or its libraries changed after the job was submitted")
            write(self.receipt, json.dumps([(self.units[0].label, asdict(changed))]))
            return
        outcomes = execute(missing_steps(self.units, self.cache), self.workers or machine.cores(), self.fork)
        failures = [
            (step.label, asdict(outcome))
            for step, outcome in outcomes
            if isinstance(outcome, Failure) and not isinstance(outcome, Skipped)
        ]
        write(self.receipt, json.dumps(failures))

    def failures(self) -> list[tuple[str, Failure]] | None:
        """Those on its receipt; None without one."""
        if not self.receipt.exists():
            return None
        return [(label, Failure(**fields)) for label, fields in json.loads(self.receipt.read_text())]


def _shares(request: Request, missing: dict[str, Unit]) -> list[list[Unit]]:
    """The missing units of each combination of the sweep. Those of no single one go to the first."""
    left = dict(missing)
    shares: list[list[Unit]] = [[] for _ in request.jobs]
    for share, config in zip(shares, request.jobs, strict=True):
        with suppress(UserError):  # a value that is allowed only beside the others of its list
            units = request.experiment.compute.plan(config).units
            share += [left.pop(key) for key in with_needs(units) if key in left]
    shares[0] += left.values()
    return [share for share in shares if share]


def _lead_a_group() -> None:
    """The launcher's processes form one group, so that they can all be ended, also after `kill -9`."""
    os.setsid()
    when_parent_ends(lambda: os.killpg(0, signal.SIGKILL))


def _watch(worker: Worker, jobs: list[Job], folder: Path, tick: Callable[[], None]) -> Failure | None:
    """Waits until no job is left, and returns the launcher's failure, if any.

    SLURM's queue has the last word. Without accounting, submitit waits for ever on a job that was killed.
    With it, submitit raises at the first job that is cancelled or only suspended, while the others run.
    """
    failure, checked = None, time.monotonic()
    while True:
        if failure:
            time.sleep(POLL_INTERVAL)
        elif worker.pipe.poll(POLL_INTERVAL):
            failure = worker.result()
            if not (failure and slurm.job_ids(folder)):
                return failure
        tick()
        if failure and all(job.receipt.exists() for job in jobs):
            return failure
        if time.monotonic() - checked > QUEUE_INTERVAL:
            checked = time.monotonic()
            if slurm.all_ended(folder):
                return failure


def _count_finished(waiting: dict[Step, Path], progress: Progress) -> None:
    for step in [step for step, entry in waiting.items() if entry.exists()]:
        del waiting[step]
        progress.advance(step)
    progress.tick(())


def _await_results(jobs: list[Job], cache: Cache) -> None:
    """What a job with a clean receipt stored may take a while to show on this machine."""
    deadline = time.monotonic() + NFS_SECONDS
    refresh(jobs[0].receipt.parent)
    unseen = [unit for job in jobs if job.failures() == [] for unit in job.units]
    while True:
        for folder in {cache.path(unit).parent for unit in unseen}:
            refresh(folder)
        unseen = [unit for unit in unseen if not cache.holds(unit)]
        if not unseen or time.monotonic() > deadline:
            return
        time.sleep(POLL_INTERVAL)


def _failures(jobs: list[Job], of_launcher: Failure | None, folder: Path) -> list[tuple[str, Failure]]:
    if of_launcher and not slurm.job_ids(folder):
        return [("the launcher", of_launcher), *(found for job in jobs for found in job.failures() or [])]
    # submitit's error holds the end of a job's log, but may be about one that went on to finish.
    details = of_launcher.details if of_launcher else ""
    cause = f"it was cancelled or killed, crashed, or ran out of time or memory; its logs are in {folder}"
    failures = []
    for number, job in enumerate(jobs):
        reported = job.failures()
        if reported is None:
            reported = [(f"job {number} ({job.units[0].label}, ...)", Failure(cause, details))]
            details = ""
        failures += reported
    return failures


def launch(
    launcher: Launcher, asked: list[tuple[Request, dict[str, Unit]]], cache: Cache, workers: int, folder: Path
) -> list[tuple[str, Failure]]:
    """Returns once no job is left, with what went wrong."""
    folder = folder.absolute()
    shares = [share for request, missing in asked for share in _shares(request, missing)]
    at_once, each = len(shares), None
    if launcher.name != "submitit_slurm":
        wanted = launcher.settings.get("n_jobs", at_once)
        at_once = min(at_once, workers, wanted if wanted > 0 else workers)
        each = workers // at_once
    fork = not any(request.uses_cuda for request, _ in asked)
    jobs = [Job(share, cache, each, fork, folder / f"{n}.json") for n, share in enumerate(shares)]
    waiting = {
        step_of(unit, cache, request.experiment.name): cache.path(unit)
        for request, missing in asked
        for unit in missing.values()
    }
    worker = Worker(fork, _lead_a_group)
    try:
        worker.start(partial(launcher.launch, list(jobs), folder, at_once))
        with closing(Progress(list(waiting), workers=None)) as progress:
            failure = _watch(worker, jobs, folder, partial(_count_finished, waiting, progress))
    finally:
        # macOS answers "not permitted" for a group whose processes have all ended.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.process.pid, signal.SIGKILL)
        worker.stop()
        slurm.cancel(folder)
    _await_results(jobs, cache)
    return _failures(jobs, failure, folder)
