"""Running requests: check them all, claim their folders, fill the cache, publish."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bnnexp.commands import ending
from bnnexp.commands.launch import Launcher, launch
from bnnexp.commands.publish import publish
from bnnexp.commands.scratch import remove_abandoned, resumable_folder, scratch_folder
from bnnexp.commands.signals import unwinding
from bnnexp.errors import UserError
from bnnexp.numerics.seeds import digest
from bnnexp.report.html import write_index, write_report
from bnnexp.runner import machine
from bnnexp.runner.cache import Cache
from bnnexp.runner.destination import check_writable
from bnnexp.runner.files import explain, write
from bnnexp.runner.folder import RunFolder, claim_folder, locked, point_latest
from bnnexp.runner.pool import Skipped, Step, execute, missing_steps
from bnnexp.runner.progress import Progress
from bnnexp.runner.provenance import config_yaml, new_manifest, now
from bnnexp.runner.request import Request
from bnnexp.runner.unit import Plan, Unit, with_needs
from bnnexp.runner.user_code import imports_checksum
from bnnexp.runner.worker import Failure

PUBLISH_SECONDS, SECONDS_A_UNIT = 5.0, 0.007  # of making the tables and figures
RESUMING = (
    "Resuming an interrupted run, which had finished {kept} of the {total} fits by your own methods. If you "
    "have since changed a file that they read, run the command once more when it ends."
)


@dataclass
class Run:
    """One request on its way into one folder."""

    request: Request
    plans: list[Plan]
    folder: RunFolder
    units: dict[str, Unit]
    start: float = field(default_factory=time.monotonic)
    status: str = "running"
    computed: int = 0
    cached: int = 0
    failures: list[tuple[str, Failure]] = field(default_factory=list)

    @property
    def has_report(self) -> bool:
        return (self.folder.path / "report.json").exists()

    def end(self, status: str) -> None:
        self.status = status
        ending = {
            "status": status,
            "finished": now(),
            "wall_seconds": round(time.monotonic() - self.start, 1),
            "units": {"total": len(self.units), "computed": self.computed},
            "failures": [f"{label}: {failure.message}" for label, failure in self.failures],
        }
        self.folder.write_manifest(self.folder.read_manifest() | ending)
        if details := [f"{label}\n{failure.details}" for label, failure in self.failures if failure.details]:
            write(self.folder.path / "errors.log", "\n".join(details))
        if self.has_report:
            write_report(self.folder)
        if status == "complete":
            out = self.folder.path.parents[1]
            with locked(out):
                point_latest(self.folder.path.parent)
                write_index(out)


def _plans(request: Request, local: bool) -> list[Plan]:
    if local and request.uses_cuda:
        import torch

        if not torch.cuda.is_available():
            raise UserError("device=cuda, but torch finds no CUDA device here; use device=cpu")
    plans = [request.experiment.compute.plan(variant.config) for variant in request.variants]
    if check_sweep := getattr(request.experiment.compute, "check_sweep", None):
        check_sweep(request.variants[0].swept, plans)
    memory = machine.memory()
    for unit in (unit for plan in plans for unit in with_needs(plan.units).values()):
        if local and unit.memory > memory:
            raise UserError(
                f"{unit.label} needs about {unit.memory / 1e9:,.0f} GB of memory and this machine has "
                f"{memory / 1e9:.0f}; ask for a smaller size"
            )
    return plans


@contextmanager
def _cache(out: Path, keep: bool, plans: list[Plan]) -> Iterator[Cache]:
    root = (out / ".cache").absolute()
    root.mkdir(parents=True, exist_ok=True)
    remove_abandoned(root)
    # Beside the outputs, where a cluster's jobs reach it too.
    if not keep:
        with scratch_folder(root) as folder:
            yield Cache(folder)
    elif afresh := {unit.key: unit for plan in plans for unit in plan.units if unit.afresh}:
        with resumable_folder(root, digest(sorted(afresh), imports_checksum())) as folder:
            cache = Cache(root, folder)
            if kept := sum(map(cache.holds, afresh.values())):
                print(RESUMING.format(kept=kept, total=len(afresh)), file=sys.stderr)
            yield cache
    else:
        yield Cache(root)


def _open(request: Request, plans: list[Plan], out: Path) -> Run:
    manifest, units = new_manifest(request, plans), with_needs(unit for plan in plans for unit in plan.units)
    folder = claim_folder(out / request.experiment.name)
    write(folder.path / "config.yaml", config_yaml(request))
    folder.write_manifest(manifest)
    return Run(request, plans, folder, units)


def _print_notes(runs: list[Run]) -> None:
    for run in runs:
        for note in dict.fromkeys(note for plan in run.plans for note in plan.notes):
            print(f"{run.request.experiment.name}: {note}", file=sys.stderr)


def _launch(runs: list[Run], missing: set[str], launcher: Launcher, cache: Cache, workers: int) -> None:
    """Has the launcher's jobs fill the cache. A run with a unit still missing after them has failed."""
    asked = [(run.request, {k: unit for k, unit in run.units.items() if k in missing}) for run in runs]
    failures = launch(launcher, asked, cache, workers, runs[0].folder.path / "jobs")
    for run, (_, units) in zip(runs, asked, strict=True):
        lost = [unit for unit in units.values() if not cache.holds(unit)]
        run.computed = len(units) - len(lost)
        if lost:
            unseen = Failure(f"its job ended well, but {cache.root} lacks its result; do the nodes share it?")
            run.failures = failures or [(lost[0].label, unseen)]
            if not all(unit.optional for unit in lost):
                run.end("failed")


def _work(runs: list[Run], missing: list[Step], cache: Cache, workers: int) -> None:
    publishing = {
        Step(
            str(run.folder.path),
            "tables and figures",
            partial(publish, run.request, run.plans, cache, run.folder),
            frozenset(run.units),
            PUBLISH_SECONDS + SECONDS_A_UNIT * len(run.units),
        ): run
        for run in runs
    }
    steps = [*publishing, *missing]
    fork = not any(run.request.uses_cuda for run in runs)
    with (
        closing(Progress(steps, workers)) as progress,
        closing(execute(steps, workers, fork, progress.tick)) as outcomes,
    ):
        for step, outcome in outcomes:
            progress.advance(step)
            failed = isinstance(outcome, Failure)
            for run in [publishing[step]] if step in publishing else [r for r in runs if step.key in r.units]:
                if failed and not isinstance(outcome, Skipped):
                    run.failures.append((step.label, outcome))
                run.computed += not failed and step not in publishing
            if step in publishing and not failed:
                run = publishing[step]
                run.failures += [("incomplete", Failure(p.shortfall)) for p in run.plans if p.shortfall][:1]
                run.end("failed" if run.failures else "complete")


def _summarise(runs: list[Run], out: Path) -> None:
    cached, total = sum(run.cached for run in runs), sum(len(run.units) for run in runs)
    work = f"({cached:,} of {total:,} computations came from the cache)"
    reported = [run.folder for run in runs if run.has_report]
    if len(runs) > 1 and reported:
        # The index lists only complete runs.
        failed = [
            f"Open {run.folder.path / 'report.html'}" for run in runs if run.has_report and run.failures
        ]
        print(*ending.of_several(reported), *failed, f"Open {out / 'index.html'} {work}", sep="\n")
    elif reported:
        print(f"{runs[0].request.experiment.name} {work}", *ending.of_one(reported[0]), sep="\n  ")
    sys.stdout.flush()
    for run in runs:
        name, log = run.request.experiment.name, run.folder.path / "errors.log"
        for label, failure in run.failures[:5]:
            fix = ", or choose another --out" if failure.fatal else ""
            print(f"bnnexp: {name}: {label}: {failure.message}{fix}", file=sys.stderr)
        if run.status != "complete":
            sentences = [f"bnnexp: {name} failed."]
            if len(run.failures) > 5:
                sentences.append(f"{len(run.failures)} steps failed.")
            if run.request.variants[0].config.cache:
                sentences.append("What finished is kept: the same command computes only what is missing.")
                sentences += ["Your own methods run again."] * any(own.afresh for own in run.units.values())
            if log.exists():
                sentences.append(f"See {log}")
            print(*sentences, file=sys.stderr)


def _end_the_rest(runs: list[Run], status: str) -> None:
    for run in runs:
        if run.status == "running":
            with suppress(OSError):  # a full disk has been reported already
                run.end(status)


def run(requests: list[Request], out: Path, launcher: Launcher | None) -> int:
    try:
        for folder in (out, out / ".cache", *(out / request.experiment.name for request in requests)):
            check_writable(folder, "--out")
    except OSError as error:
        raise UserError(f"cannot use --out: {explain(error)}") from None
    local = launcher is None or launcher.name != "submitit_slurm"
    if not local and not (shutil.which("sbatch") and shutil.which("squeue")):
        raise UserError(
            "hydra/launcher=submitit_slurm needs SLURM's sbatch and squeue; run it on the cluster"
        )
    planned = [(request, _plans(request, local)) for request in requests]
    config = requests[0].variants[0].config
    workers = config.workers or machine.cores()
    runs: list[Run] = []
    with unwinding(), ExitStack() as stack:
        try:
            cache = stack.enter_context(_cache(out, config.cache, [p for _, plans in planned for p in plans]))
            runs.extend(_open(request, plans, out) for request, plans in planned)
            _print_notes(runs)
            owners = {key: run.request.experiment.name for run in reversed(runs) for key in run.units}
            missing = missing_steps([unit for run in runs for unit in run.units.values()], cache, owners)
            absent = {step.key for step in missing}
            for own in runs:
                own.cached = len(own.units.keys() - absent)
            if launcher and missing:
                _launch(runs, absent, launcher, cache, workers)
                missing = []
            if running := [run for run in runs if run.status == "running"]:
                _work(running, missing, cache, workers)
        except (KeyboardInterrupt, BrokenPipeError):
            _end_the_rest(runs, "interrupted")
            raise
        finally:
            _end_the_rest(runs, "failed")
    _summarise(runs, out)
    return 0 if all(run.status == "complete" for run in runs) else 1
