import pytest

from bnnexp.cli.main import main


@pytest.fixture
def command(toy, shell, monkeypatch, capfd):
    """Like `shell.run`, but in this process, which spares each call the libraries' import."""
    monkeypatch.chdir(shell.folder)
    for name in ("TOY_GATE", "PYTHONPATH"):
        monkeypatch.setenv(name, shell.environment[name])

    def command(*arguments, status=0):
        returned = main(list(map(str, arguments)))
        out, err = capfd.readouterr()
        assert returned == status and "Traceback" not in err, err
        return out, err

    return command
