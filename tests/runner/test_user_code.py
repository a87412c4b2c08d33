import sys
from pathlib import Path

import pytest
import torch

from bnnexp.errors import UserError
from bnnexp.runner.user_code import UserCode


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_each_reading_sees_edits_to_what_the_file_imports_and_reads(tmp_path):
    text = "from my_tools.a import value\nfactor = int(open('n.txt').read())\nf = lambda: factor * value"
    files = {
        "mine.py": text,
        "my_tools/a.py": "from .b import value",
        "my_tools/b.py": "value = 1",
        "n.txt": "2",
    }
    for edit, expected in (files, 2), ({"my_tools/b.py": "value = 10"}, 20), ({"n.txt": "3"}, 30):
        write(tmp_path, edit)
        assert UserCode.read("method", "mine.py:f")() == expected


def test_it_may_import_as_it_runs(tmp_path):
    write(tmp_path, {"mine.py": "f = lambda: __import__('my_late').value", "my_late.py": "value = 1"})
    assert UserCode.read("method", "mine.py:f")() == 1


def test_a_file_that_changes_the_folder_does_so_only_for_itself(tmp_path):
    text = "import os\nos.chdir(os.path.dirname(__file__))\nf = lambda: open('n.txt').read()"
    write(tmp_path, {"own/mine.py": text, "own/n.txt": "its", "n.txt": "ours"})
    assert UserCode.read("method", "own/mine.py:f")() == "its" and Path("n.txt").read_text() == "ours"


def test_it_runs_as_it_was_read_and_leaves_torch_as_it_was(tmp_path):
    text = (
        "import torch\ntorch.set_default_dtype(torch.float64)\nf = lambda: 1\nassert __name__ != '__main__'"
    )
    write(tmp_path, {"mine.py": text})
    code = UserCode.read("method", "mine.py:f")
    (tmp_path / "mine.py").unlink()
    assert code() == 1 and torch.get_default_dtype() == torch.float32


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ndef f(:", r"mine.py, line 2: SyntaxError"),
        ("\n\nimport absent_module", r"mine.py, line 3: ModuleNotFoundError"),
        ("import sys\nsys.exit(3)", r"mine.py, line 2: SystemExit"),
        ("g = 1", r"mine\.py.*named f\b"),
    ],
)
def test_a_slip_is_named_with_its_line(tmp_path, text, said):
    write(tmp_path, {"mine.py": text})
    with pytest.raises(UserError, match=said):
        UserCode.read("method", "mine.py:f")


def test_two_neighbours_of_one_name_are_never_confused(tmp_path):
    for folder in "ab":
        write(
            tmp_path, {f"{folder}/net.py": "from my_layers import f", f"{folder}/my_layers.py": "f = print"}
        )
    UserCode.read("network", "a/net.py:f")
    with pytest.raises(UserError, match="my_layers is both"):
        UserCode.read("network", "b/net.py:f")
