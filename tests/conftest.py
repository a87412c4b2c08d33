import os
import runpy
from pathlib import Path

# One thread, as in a worker: sums are then reproducible, and parallel tests do not fight for cores.
for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402
from shell import TOY, Shell  # noqa: E402

from bnnexp.runner.garbage import collect_rarely  # noqa: E402

collect_rarely()
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts the command is slow. The longest start first, so that no core idles at the end."""
    for item in items:
        if "shell" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.name != "test_every_experiment.py")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    """A test that needs a server starts its own. With these addresses, a request fails before it is sent."""
    monkeypatch.setattr("bnnexp.data.uci_files.SITE", "http:///")
    monkeypatch.setattr("bnnexp.data.fashion_files.PUBLISHER", "http://")


@pytest.fixture(scope="session")
def test_data():
    """The folder of outside reference data."""
    if not os.environ.get("BNNEXP_TEST_DATA"):
        pytest.skip("BNNEXP_TEST_DATA is not set")
    return Path(os.environ["BNNEXP_TEST_DATA"])


@pytest.fixture(scope="session")
def configure():
    """configure("hmc_kl", "budget=smoke", "depth=2") is the typed config that the command line would make."""
    from bnnexp.cli.requests import single_config

    return single_config


@pytest.fixture(scope="module")
def toy():
    """Adds the experiment `toy` to this process."""
    import bnnexp.experiments

    runpy.run_path(str(TOY / "sitecustomize.py"))
    yield
    bnnexp.experiments.__path__.pop()


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are built, but their files stay empty: rendering takes most of a redraw's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **options: path.touch())


@pytest.fixture
def shell(tmp_path):
    """Runs the installed command in real processes, in an empty folder, with the experiment `toy` added."""
    shell = Shell(tmp_path)
    yield shell
    shell.close()


@pytest.fixture
def command(toy, shell, monkeypatch, capfd):
    """Like `shell.run`, but in this process, which spares each call the libraries' import."""
    from bnnexp.cli.main import main

    monkeypatch.chdir(shell.folder)
    for name in ("TOY_GATE", "PYTHONPATH"):
        monkeypatch.setenv(name, shell.environment[name])

    def command(*arguments, status=0):
        returned = main(list(map(str, arguments)))
        out, err = capfd.readouterr()
        assert returned == status and "Traceback" not in err, err
        return out, err

    return command
