"""The user's code gives no stale result, and shares no state with the command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from shell import manifest_of

from bnnexp.commands import run

RUN = "experiment=meanfield_cost", "data.path=t.csv", "budget=smoke", "gradients=1000", "workers=1"
FIT = "fit", "data.path=t.csv", "chains=2", "gradients=1000", "noise=1", "workers=1", "--to", "m.npz"
NET = """\
import os
from torch import nn

os.chdir(os.path.dirname(__file__))
print("loaded")

class Net(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.line, self.factor = nn.Linear(inputs, outputs), float(open("factor.txt").read())

    def forward(self, x):
        return self.factor * self.line(x)

class Loud(Net):
    def forward(self, x):
        os.chdir(os.path.dirname(__file__))
        os.write(1, b"called\\n")
        return super().forward(x)
"""
METHOD = """\
import multiprocessing
import torch
from matplotlib.figure import Figure

def mine(task, seed):
    with open("ran.txt", "a") as log:
        print(type(multiprocessing.current_process()).__name__, file=log)
    network, draws = task.network(), int(open("draws.txt").read())
    task.log_likelihood(network(task.x)).backward()
    return lambda x: network(x).expand(draws, -1, -1)

def compiled(task, seed):
    Figure.savefig = lambda _, path, **options: path.touch()  # as `unrendered`, for this worker
    task.network = lambda network=task.network(): torch.compile(network, backend="eager")
    return mine(task, seed)
"""
STAND_IN = """\
import sys
import torch
from torch.utils import backend_registration

if torch.cuda.is_available():
    torch.cuda.init()
elif hasattr(backend_registration, "_setup_privateuseone_for_python_backend"):
    backend_registration._setup_privateuseone_for_python_backend()
else:  # before torch 2.10
    sys.exit(77)
from bnnexp.cli.main import main

sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(autouse=True)
def files(command, unrendered):
    Path("own").mkdir()
    x = np.random.default_rng(0).normal(size=(60, 3))
    table = pd.DataFrame(x, columns=list("abc")).assign(y=x.sum(1))
    table.to_csv("t.csv", index=False)
    table[:30].to_csv("own/t.csv", index=False)
    for name, text in {"own/net.py": NET, "own/factor.txt": "1", "m.py": METHOD, "draws.txt": "20"}.items():
        Path(name).write_text(text)


def draws():
    return pd.read_csv("outputs/meanfield_cost/latest/tables/summary.csv").draws.iloc[-1]


def ran():
    return Path("ran.txt").read_text().split()


def test_a_method_runs_afresh_unless_its_run_was_interrupted(command, monkeypatch):
    def interrupted(self, status, end=run.Run.end):
        if status == "complete":
            raise KeyboardInterrupt
        end(self, status)

    words = *RUN, "depth=0", "method=m.py:mine"
    with monkeypatch.context() as patch:
        patch.setattr(run.Run, "end", interrupted)
        command(*words, status=130)
    assert "Resuming" in command(*words)[1] and (len(ran()), draws()) == (1, 20)
    Path("draws.txt").write_text("30")
    command(*words)
    assert manifest_of(Path("outputs/meanfield_cost/latest"))["units"]["computed"] == 1
    assert (len(ran()), draws()) == (2, 30)
    assert not list(Path("outputs/.cache").glob("resume-*"))


def test_a_network_and_a_compiled_method_run_under_spawn_where_torch_sees_an_accelerator():
    """A spawned worker takes seconds to start, so this is one test."""
    words = *RUN, "network=own/net.py:Net", "method=m.py:compiled"
    done = subprocess.run([sys.executable, "-c", STAND_IN, *words], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("needs torch 2.10 or a GPU")
    assert done.returncode == 0 and "loaded" not in done.stdout, done.stderr
    assert ran() == ["SpawnProcess"] and draws() == 20


def test_a_network_moves_no_path_and_stays_out_of_the_csv(command):
    network = "network=own/net.py:Loud"
    out, _ = command(*FIT, network)
    assert "60 rows" in out and len(out.splitlines()) == 1 and Path("m.npz").exists()
    out, err = command("predict", "m.npz", "t.csv", network)
    assert out.startswith("row,") and len(out.splitlines()) == 61 and {"loaded", "called"} < set(err.split())
    Path("own/factor.txt").write_text("2")
    assert "other outputs" in command("predict", "m.npz", "t.csv", network, status=2)[1]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_module_is_fitted_once_cuda_is_initialised_in_the_parent(shell, device):
    Path("own/net.py").write_text(f"{NET}\nimport torch\ntorch.ones(1, device='cuda').sum().item()\n")
    shell.run(*RUN, "network=own/net.py:Net", "method=[meanfield,m.py:mine]", f"device={device}")
    assert ran() == ["SpawnProcess"] and draws() == 20
