import os
import pickle
import re
from typing import ClassVar

import pytest
from shell import manifest_of
from stand_ins import install

from bnnexp.commands import launch, slurm
from bnnexp.commands.launch import Job
from bnnexp.runner import unit as unit_module
from bnnexp.runner.cache import Cache
from bnnexp.runner.unit import Unit

SLURM = ("experiment=toy", "size=1,2", "repeats=1", "--multirun", "hydra/launcher=submitit_slurm")


def one(params):
    return {"one": 1}


def test_a_job_whose_code_changed_in_the_queue_stores_nothing(tmp_path, monkeypatch):
    unit, cache = Unit(one, 0, "one"), Cache(tmp_path)
    submitted = cache.path(unit)
    monkeypatch.setattr(unit_module, "source_digest", lambda module: "other code")
    Job([unit], cache, 1, True, tmp_path / "receipt.json")()
    assert not submitted.exists() and "changed" in (tmp_path / "receipt.json").read_text()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(launch, "POLL_INTERVAL", 0.02)
    monkeypatch.setattr(launch, "QUEUE_INTERVAL", 0.02)


@pytest.mark.parametrize("state", ["CANCELLED by 0", "OUT_OF_MEMORY", "SUSPENDED"])
def test_with_accounting_one_jobs_mishap_costs_no_other(shell, command, monkeypatch, impatient, state):
    """The real submitit, whose `sacct` reports job 0 in that state. The jobs wait until it has given up."""
    submitit = pytest.importorskip("submitit")
    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 0)
    queue, log = shell.folder / "queue", shell.folder / "log"
    queue.write_text("7_0 7_1")
    path = install(
        shell.folder / "bin",
        sbatch="echo Submitted batch job 7",
        srun="exit 1",
        sacct=f"printf 'JobID|State|NodeList\\n7_0|{state}|a\\n7_1|RUNNING|b\\n'",
        squeue=f'[ -n "$SQUEUE_STATES" ] || cat {queue}',
        scancel=f"cat {queue} >> {log}",
    )
    monkeypatch.setenv("PATH", path)
    monkeypatch.setenv("SQUEUE_STATES", "pending")
    result, all_ended, errors = launch.Worker.result, slurm.all_ended, []

    def note_the_launchers_error(worker):
        outcome = result(worker)
        if outcome and not errors:
            errors.append(outcome.message)
        return outcome

    def run_the_jobs(folder):
        ended = all_ended(folder)
        if errors and not ended:
            for number in (0, 1) if state == "SUSPENDED" else (1,):
                [file] = folder.glob(f".submitit/*/7_{number}_submitted.pkl")
                pickle.loads(file.read_bytes()).function.task_function.jobs[number]()
            queue.write_text("")
        return ended

    monkeypatch.setattr(launch.Worker, "result", note_the_launchers_error)
    monkeypatch.setattr(slurm, "all_ended", run_the_jobs)
    _, err = command(*SLURM, status=0 if state == "SUSPENDED" else 1)
    assert state in errors[0]
    assert log.read_text() == "", "a job in the queue was cancelled"
    if state == "SUSPENDED":
        assert len(shell.cached()) == 4
    else:
        [failure] = manifest_of(shell.out / "toy/v001")["failures"]
        assert failure.startswith("job 0 (draw size=1") and failure in err and len(shell.cached()) == 2


def test_a_refused_submission_is_reported_in_slurms_words(shell, command, monkeypatch):
    pytest.importorskip("submitit")
    scripts = {"sbatch": "echo invalid partition >&2; exit 1", "srun": "exit 1", "squeue": "exit 1"}
    monkeypatch.setenv("PATH", install(shell.folder / "bin", **scripts))
    assert re.search("launcher.*invalid partition", command(*SLURM, status=1)[1])


class InTurn:
    name = "in turn"
    settings: ClassVar = {}

    def launch(self, jobs, folder, at_once):
        for job in jobs:
            job()


@pytest.mark.parametrize(("refreshes", "status"), [(3, 0), (10**9, 1)], ids=["late", "never"])
def test_results_that_nfs_still_takes_for_missing(shell, command, monkeypatch, impatient, refreshes, status):
    holds, refresh, refreshed, here = Cache.holds, launch.refresh, [], os.getpid()

    def holds_when_refreshed(cache, unit):
        return holds(cache, unit) and (os.getpid() != here or refreshed.count(cache.root) >= refreshes)

    monkeypatch.setattr(Cache, "holds", holds_when_refreshed)
    monkeypatch.setattr(launch, "refresh", lambda folder: (refresh(folder), refreshed.append(folder)))
    monkeypatch.setattr("bnnexp.cli.dispatch.hydra_launcher", lambda arguments: InTurn())
    if status:
        monkeypatch.setattr(launch, "NFS_SECONDS", 0.1)
        monkeypatch.setattr("sys.stderr.isatty", lambda: True)  # whose bar has no work left to show
    _, err = command("experiment=toy", "size=1,2", "repeats=1", "--multirun", status=status)
    assert ("nodes" in err) == bool(status) and len(shell.cached()) == 4


def test_refreshing_touches_a_folder_and_passes_over_a_missing_one(tmp_path):
    os.utime(tmp_path, (0, 0))
    launch.refresh(tmp_path)
    launch.refresh(tmp_path / "absent")
    assert tmp_path.stat().st_mtime > 0


def test_joblib_where_workers_are_spawned(shell, command, monkeypatch):
    """As on macOS. The toy never uses the device, which only makes the runner spawn."""
    forks, worker = [], launch.Worker
    monkeypatch.setattr(launch, "Worker", lambda fork, *rest: forks.append(fork) or worker(fork, *rest))
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    command(*SLURM[:-1], "hydra/launcher=joblib", "device=cuda", "workers=2")
    assert forks == [False]
    assert manifest_of(shell.out / "toy/latest")["units"] == {"total": 4, "computed": 4}
