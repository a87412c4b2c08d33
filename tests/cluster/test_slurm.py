import os
import signal
import subprocess

import pytest
from shell import manifest_of, tables_of, wait_for

pytestmark = pytest.mark.slurm
LAUNCHER = ("--multirun", "hydra/launcher=submitit_slurm", "hydra.launcher.cpus_per_task=1")
TOY = ("experiment=toy", "size=1,2,3", "repeats=1", *LAUNCHER)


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
    assert "job 0 (draw size=1, ...): it was cancelled" in err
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
