import os
import re
import signal
import subprocess
import time

import psutil
import pytest
from shell import manifest_of, tables_of, wait_for
from stand_ins import install

pytestmark = pytest.mark.slurm
LAUNCHER = ("--multirun", "hydra/launcher=submitit_slurm", "hydra.launcher.cpus_per_task=1")
TOY = ("experiment=toy", "size=1,2,3", "repeats=1", *LAUNCHER)


def is_asleep(process):
    """Whether it went for longer than submitit's polling interval without waking."""
    before = process.num_ctx_switches()
    time.sleep(3)
    return process.num_ctx_switches() == before


def test_a_sweep_on_the_cluster_gives_the_tables_of_a_local_run(slurm, shell):
    shell.run("experiment=hmc_kl", "budget=smoke", "depth=1,2,3", *LAUNCHER)
    shell.run("experiment=hmc_kl", "budget=smoke", "depth=[1,2,3]", "--out", "local")
    run = shell.out / "hmc_kl/latest"
    assert len(list(run.glob("jobs/.submitit/*/*_result.pkl"))) == 3
    assert tables_of(run) == tables_of(shell.folder / "local/hmc_kl/latest")


@pytest.mark.parametrize("how", [[], ["--signal=KILL", "--full"]], ids=["scancel", "killed"])
def test_a_cancelled_job_fails_the_run_and_the_others_are_kept(slurm, shell, how):
    (shell.gate / "hold-1").touch()
    process = shell.start(*TOY)
    wait_for(lambda: shell.draws(1))
    [first] = [job for job in slurm() if job.endswith("_0")]
    subprocess.run(["scancel", *how, first], check=True)
    _, err = shell.finish(process, 1)
    assert re.search(r"job 0 \(draw size=1.*cancelled", err)
    assert len(shell.cached()) == 4 and not slurm()
    assert (
        manifest_of(shell.out / "toy/v001")["status"] == "failed" and not (shell.out / "toy/latest").exists()
    )

    (shell.gate / "hold-1").unlink()
    shell.run(*TOY)
    assert manifest_of(shell.out / "toy/latest")["units"] == {"total": 6, "computed": 2}


def test_ctrl_c_cancels_the_runs_own_jobs_and_no_other(slurm, shell):
    sbatch = ["sbatch", "--parsable", "--hold", "--job-name=bnnexp", "--wrap=true"]
    bystander = subprocess.check_output(sbatch, cwd=shell.folder, text=True).strip()
    for size in (1, 2, 3):
        (shell.gate / f"hold-{size}").touch()
    process = shell.start(*TOY)
    wait_for(lambda: len(shell.draws()) == 2)
    assert len(slurm()) == 4
    os.killpg(process.pid, signal.SIGINT)
    shell.finish(process, 130)
    wait_for(lambda: slurm() == [bystander])
    subprocess.run(["scancel", bystander], check=True)


@pytest.mark.parametrize(("mishap", "status"), [(["scancel"], 1), (["scontrol", "suspend"], 0)])
def test_with_accounting_the_other_jobs_finish(slurm, shell, mishap, status):
    """This cluster has no database, so `sacct` is answered from the controller's memory."""
    sacct = "echo 'JobID|State|NodeList'; squeue --noheader --array --states=all --format='%i|%T|%N'"
    shell.environment["PATH"] = install(shell.folder / "bin", sacct=sacct)
    for size in (1, 2):
        (shell.gate / f"hold-{size}").touch()
    process = shell.start(*TOY)
    wait_for(lambda: len(shell.draws()) == 2)
    launcher = min(psutil.Process(process.pid).children(), key=psutil.Process.create_time)
    [first] = [job for job in slurm() if job.endswith("_0")]
    subprocess.run([*mishap, first], check=True)
    wait_for(lambda: shell.draws(3))
    # submitit asks sacct, and raises 15 seconds later. Its process then waits on its pipe, and wakes no more.
    wait_for(lambda: is_asleep(launcher), seconds=120)
    assert process.poll() is None and first.replace("_0", "_1") in slurm("--states=running")
    (shell.gate / "hold-2").unlink()
    wait_for(lambda: len(shell.cached()) == 4)
    if not status:
        wait_for(lambda: slurm() == [first])
        subprocess.run(["scontrol", "resume", first], check=True)
        (shell.gate / "hold-1").unlink()
    _, err = shell.finish(process, status)
    assert ("job 0 (draw size=1, ...)" in err) == bool(status) and "job 1" not in err
    assert len(shell.cached()) == (4 if status else 6)
