import errno
import fcntl
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import bnnexp
from bnnexp.numerics.kernel import compiling
from bnnexp.runner.source import source_files

WORKER = """
import gc, hashlib, json
gc.disable()
import numpy as np
from bnnexp.numerics.kernel import machine, outputs
from bnnexp.numerics.model.perceptron import Perceptron

rng, digest = np.random.default_rng(0), hashlib.sha256()
for architecture in Perceptron((2, 9, 9, 1), "tanh"), Perceptron((2, 30, 1), "relu"):
    draws, x = rng.normal(size=(30, architecture.size)), rng.normal(size=(100, 2))
    digest.update(outputs.forward(architecture, draws.astype("f"), x).tobytes())
stats = outputs.compiled_outputs().stats
compiled = [1 - machine.interpreter().cache_hits, len(stats.cache_misses)]
print(json.dumps([digest.hexdigest(), compiled, stats.cache_path]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache through XDG_CACHE_HOME")
@pytest.mark.slow
def test_workers_of_a_read_only_install_compile_once_and_agree_to_the_bit(tmp_path):
    package = tmp_path / "bnnexp"
    shutil.copytree(Path(bnnexp.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file in the folder's place stops everyone.
    (package / "numerics/kernel/__pycache__").touch()
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    environment["NUMBA_OPT"] = "0"  # optimising is much of the compiling, and is not what is tested
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
        )
        for _ in range(3)
    ]
    digests, compiled, folders = zip(
        *(json.loads(worker.communicate()[0]) for worker in workers), strict=True
    )
    assert [sum(counts) for counts in zip(*compiled, strict=True)] == [1, 1]
    assert len(set(digests)) == 1
    assert Path(folders[0]).is_relative_to(tmp_path / "cache")


@pytest.fixture
def compile_toy(tmp_path, monkeypatch):
    """Compiles a function whose result comes from outside its file, as the kernel's do."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "toy.py").write_text("def toy():\n    return ANSWER\n")

    def compile_toy(answer):
        function = runpy.run_path(tmp_path / "toy.py", {"ANSWER": answer}, __name__)["toy"]
        function.__globals__.update(ANSWER=answer, __name__="builtins")
        return compiling.compile_once(numba.njit, function, ())

    return compile_toy


def test_a_change_in_another_source_file_compiles_again(compile_toy, monkeypatch):
    assert (compile_toy(1)(), compile_toy(2)()) == (1, 1)
    monkeypatch.setattr(compiling, "_DIGEST", "changed")
    assert compile_toy(2)() == 2


def test_the_digest_covers_all_that_is_compiled():
    entries = "kernel.density", "kernel.minibatches", "kernel.normals", "kernel.outputs", "mcmc.transitions"
    reached = {file for entry in entries for file in source_files(f"bnnexp.numerics.{entry}")}
    # Of the model, compiled code takes only these modules' constants; the rest is data in its memory.
    constants = "likelihood", "prior", "student"
    described = {
        file for file in reached if file.parent.name in ("model", "numerics") and file.stem not in constants
    }
    assert reached - described <= set(compiling.SOURCES)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt(compile_toy, tmp_path, suffix):
    compile_toy(1)
    (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert (compile_toy(2)(), compile_toy(3)()) == (2, 2)


def test_it_runs_where_no_folder_is_writable(compile_toy, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "toy.py"))
    assert (compile_toy(1)(), compile_toy(2)()) == (1, 2)


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_dead_jobs_lock_without_flock_is_waited_for_only_once(compile_toy, tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "as on Lustre without the flock option")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(compiling, "LOCK_SECONDS", 0.1)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__/toy.lock").write_text("4242\nanother-node\n")
    # The first compiles alone, the second fills the cache, and the third reads it.
    assert [compile_toy(answer)() for answer in (1, 2, 3)] == [1, 2, 2]
