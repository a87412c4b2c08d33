"""Real processes and signals. After each mishap, the same command finishes the run."""

import errno
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import psutil
import pytest
from shell import Page, Shell, all_gone, manifest_of, tables_of, wait_for

COMMAND = ("experiment=toy", "repeats=1", "size=[1,2,3,4]", "workers=2")
JOBLIB = ("experiment=toy", "repeats=1", "size=1,2,3,4", "workers=2", "-m", "hydra/launcher=joblib")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("undisturbed"))
    shell.run(*COMMAND)
    return tables_of(shell.out / "toy/latest")


def stuck_on_size_four(shell, arguments):
    """Starts the command and returns once the six other units are finished, with its processes."""
    (shell.gate / "hold-4").touch()
    process = shell.start(*arguments)
    wait_for(lambda: len(shell.cached()) == 6 and shell.draws(4))
    return process, psutil.Process(process.pid).children(recursive=True)


def finishes_with(shell, command, arguments, computed, undisturbed):
    assert not (shell.out / "toy/latest").exists()
    for flag in [*shell.gate.glob("hold-*"), *shell.gate.glob("raise-*")]:
        flag.unlink()
    command(*arguments)
    assert manifest_of(shell.out / "toy/latest")["units"] == {"total": 8, "computed": computed}
    assert tables_of(shell.out / "toy/latest") == undisturbed


@pytest.mark.parametrize(
    ("arguments", "number", "send", "exit_status", "status"),
    [
        (COMMAND, signal.SIGINT, os.killpg, 130, "interrupted"),
        (COMMAND, signal.SIGKILL, os.kill, -9, "running"),
        (JOBLIB, signal.SIGTERM, os.kill, 143, "interrupted"),
        (JOBLIB, signal.SIGKILL, os.kill, -9, "running"),
    ],
    ids=["ctrl-c", "kill-9", "sigterm-joblib", "kill-9-joblib"],
)
def test_a_signal_to_the_parent(shell, command, undisturbed, arguments, number, send, exit_status, status):
    process, children = stuck_on_size_four(shell, arguments)
    send(process.pid, number)
    wait_for(lambda: all_gone(children), seconds=30)
    shell.finish(process, exit_status)
    assert children and manifest_of(shell.out / "toy/v001")["status"] == status
    finishes_with(shell, command, arguments, 2, undisturbed)
    assert [len(shell.draws(size)) for size in (1, 2, 3, 4)] == [1, 1, 1, 2]


def test_a_killed_worker_loses_one_unit_and_the_others_go_on(shell, command, undisturbed):
    (shell.gate / "hold-1").touch()
    process = shell.start(*COMMAND, "workers=1")
    [mark] = wait_for(lambda: shell.draws(1))
    os.kill(int(mark.name.split("-")[-1]), signal.SIGKILL)
    _, err = shell.finish(process, 1)
    assert re.search("draw size=1.*SIGKILL", err)
    assert manifest_of(shell.out / "toy/v001")["status"] == "failed"
    finishes_with(shell, command, COMMAND, 2, undisturbed)


@pytest.mark.parametrize("arguments", [COMMAND, JOBLIB], ids=["local", "joblib"])
def test_a_unit_that_raises_stops_no_other_and_is_not_cached(shell, command, undisturbed, arguments):
    (shell.gate / "raise-1").touch()
    _, err = command(*arguments, status=1)
    assert "draw size=1: ArithmeticError: as the test asked" in err
    assert "Traceback" in (shell.out / "toy/v001/errors.log").read_text()
    finishes_with(shell, command, arguments, 2, undisturbed)


def test_damaged_entries_are_recomputed(shell, command, undisturbed):
    command(*COMMAND)
    empty, cut, swapped, other, *_ = shell.cached()
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-40])
    swapped.write_bytes(other.read_bytes())
    shutil.rmtree(shell.out / "toy")
    finishes_with(shell, command, COMMAND, 3, undisturbed)


def test_a_later_failure_leaves_latest_on_the_complete_run(shell, command):
    command(*COMMAND)
    (shell.gate / "raise-5").touch()
    command(*COMMAND, "size=5", status=1)
    assert (shell.out / "toy/latest").readlink().name == "v001"
    assert shell.out / "toy/v001/report.html" in Page(shell.out / "index.html").targets()


def without_privileges():
    if os.geteuid() != 0:
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("root writes anywhere, and setpriv is not installed")
    return "setpriv", "--bounding-set=-dac_override"


def test_an_unwritable_folder_is_refused_before_work_starts(shell):
    shell.out.mkdir(mode=0o555)
    _, err = shell.run(*COMMAND, status=2, prefix=without_privileges())
    assert re.search(r"write.*outputs", err) and not shell.draws() and not list(shell.out.iterdir())


def test_a_cache_that_turns_read_only_on_the_way(shell, command, undisturbed):
    (shell.gate / "hold-4").touch()
    process = shell.start(*COMMAND, prefix=without_privileges())
    wait_for(lambda: len(shell.cached()) == 6)
    (shell.out / ".cache").chmod(0o555)
    (shell.gate / "hold-4").unlink()
    assert "Permission denied" in shell.finish(process, 1)[1]
    (shell.out / ".cache").chmod(0o755)
    finishes_with(shell, command, COMMAND, 2, undisturbed)


@pytest.mark.parametrize("kilobytes", [24, 64], ids=["while computing", "while drawing"])
def test_a_full_disk(shell, command, undisturbed, kilobytes):
    """A small file system, mounted where only this command sees it; what it held is copied out afterwards."""
    shell.out.mkdir()
    private = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)
    mount = f"mount -t tmpfs -o size={kilobytes}k tmpfs outputs"
    if not shutil.which("unshare") or subprocess.call([*private, "sh", "-c", mount], cwd=shell.folder):
        pytest.skip("cannot mount a private file system here")
    script = f'{mount}; "$@"; status=$?; cp -a outputs left; exit $status'
    _, err = shell.run(*COMMAND, status=1, prefix=[*private, "sh", "-c", script, "sh"])
    assert os.strerror(errno.ENOSPC) in err and "free" in err
    shell.out.rmdir()
    (shell.folder / "left").rename(shell.out)
    assert shell.cached() and not list(shell.out.rglob("*.part"))
    assert manifest_of(shell.out / "toy/v001")["status"] == "failed"
    finishes_with(shell, command, COMMAND, 8 - len(shell.cached()), undisturbed)


def test_eight_commands_at_once(shell, command, undisturbed):
    (shell.gate / "hold-4").touch()
    # Forked, so that the libraries are not imported eight times.
    processes = [multiprocessing.get_context("fork").Process(target=command, args=COMMAND) for _ in range(8)]
    for process in processes:
        process.start()
    wait_for(lambda: len(shell.draws(4)) == 8, seconds=400)
    (shell.gate / "hold-4").unlink()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    runs = sorted((shell.out / "toy").glob("v*"))
    assert [run.name for run in runs] == [f"v00{n}" for n in range(1, 9)]
    assert all(manifest_of(run)["status"] == "complete" and tables_of(run) == undisturbed for run in runs)
    assert (shell.out / "toy/latest").readlink().name == "v008"
    assert runs[-1] / "report.html" in Page(shell.out / "index.html").targets()


def test_joblib_runs_no_more_units_at_once_than_workers(shell):
    for size in range(1, 5):
        (shell.gate / f"hold-{size}").touch()
    process = shell.start(*JOBLIB, "repeats=3", "hydra.launcher.n_jobs=4")
    wait_for(lambda: len(shell.draws()) >= 2)
    with pytest.raises(AssertionError, match="waited in vain"):
        wait_for(lambda: len(shell.draws()) > 2, seconds=2)
    process.terminate()
    shell.finish(process, 143)


def test_a_closed_pipe_interrupts_the_run(shell, command):
    """As in `2>&1 | head -1`. This experiment prints notes before its work starts."""
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w", buffering=1) as pipe, redirect_stdout(pipe), redirect_stderr(pipe):
        command("experiment=meanfield_cost", "budget=smoke", status=141)
    assert manifest_of(shell.out / "meanfield_cost/v001")["status"] == "interrupted"


EARLY = """
import os, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == sys.argv[1]:
        try:
            os.kill(os.getpid(), int(sys.argv[2]))
        except KeyboardInterrupt:
            raise ImportError("as an extension module may") from None

sys.addaudithook(interrupt)
from bnnexp.cli.main import main
sys.exit(main(["experiment=hmc_kl", "budget=smoke"]))
"""


@pytest.mark.parametrize(
    ("library", "number"), [("hydra", signal.SIGINT), ("pydantic", signal.SIGTERM), ("numpy", signal.SIGINT)]
)
def test_a_signal_while_the_libraries_load(shell, library, number):
    prefix = [sys.executable, "-c", EARLY, library, str(int(number))]
    # Without the toy, whose sitecustomize imports Hydra first.
    shell.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    assert shell.run(prefix=prefix, status=128 + number) == ("", "bnnexp: interrupted\n")
    assert not shell.out.exists()


def test_a_later_run_removes_a_killed_runs_scratch_folder_but_not_a_live_ones(shell, command):
    (shell.gate / "hold-4").touch()
    process = shell.start("experiment=toy", "size=4", "repeats=1", "cache=false")
    wait_for(lambda: shell.draws(4))
    command("experiment=toy", "size=1")
    assert list(shell.out.glob(".cache/scratch-*/"))
    process.kill()
    shell.finish(process, -9)
    command("experiment=toy", "size=1")
    assert not list(shell.out.glob(".cache/scratch*"))
