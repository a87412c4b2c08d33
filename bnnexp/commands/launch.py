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
from bnnexp.runner.files import write
from bnnexp.runner.pool import Skipped, execute, missing_tasks, with_needs
from bnnexp.runner.progress import Progress
from bnnexp.runner.request import Request
from bnnexp.runner.unit import Unit
from bnnexp.runner.worker import Failure, Worker, when_parent_ends

QUEUE_INTERVAL = 5.0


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
        outcomes = execute(missing_tasks(self.units, self.cache), self.workers or machine.cores(), self.fork)
        failures = [
            (task.label, asdict(outcome))
            for task, outcome in outcomes
            if isinstance(outcome, Failure) and not isinstance(outcome, Skipped)
        ]
        write(self.receipt, json.dumps(failures))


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


def _watch(worker: Worker, units: list[Unit], cache: Cache, folder: Path, at_once: int) -> Failure | None:
    checked = time.monotonic()
    with closing(Progress(len(units), sum(unit.seconds for unit in units), at_once)) as progress:
        while not worker.pipe.poll(1):
            for unit in [unit for unit in units if cache.path(unit).exists()]:
                units.remove(unit)
                progress.advance(unit.seconds)
            progress.tick()
            if time.monotonic() - checked > QUEUE_INTERVAL:
                checked = time.monotonic()
                # Without accounting, the launcher would wait for ever on a job that was killed.
                if slurm.all_ended(folder):
                    return None
    return worker.result()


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
    worker = Worker(fork, _lead_a_group)
    try:
        worker.start(partial(launcher.launch, list(jobs), folder, at_once))
        outcome = _watch(worker, [unit for share in shares for unit in share], cache, folder, at_once)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(worker.process.pid, signal.SIGKILL)
        worker.stop()
        slurm.cancel(folder)
    failures = [("the launcher", outcome)] if outcome else []
    for number, job in enumerate(jobs):
        if job.receipt.exists():
            failures += [(label, Failure(**fields)) for label, fields in json.loads(job.receipt.read_text())]
        elif not outcome:
            cause = f"it was cancelled or killed, or ran out of time or memory; its logs are in {folder}"
            failures.append((f"job {number} ({job.units[0].label}, ...)", Failure(cause)))
    return failures
