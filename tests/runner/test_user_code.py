import sys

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


FILES = {
    "mine.py": """import importlib, pathlib, sys, numpy
sys.path.insert(0, str(pathlib.Path(__file__).parent / "lib"))
found = importlib.import_module("my_" + "dynamic")
def f():
    from my_tools.a import value
    import my_far
    return value + found.value + my_far.value
""",
    "my_tools/a.py": "from .b import value\nimport my_other",
    "my_tools/b.py": "value = 1",
    "my_other.py": "",
    "lib/my_far.py": "value = 1",
    "lib/my_dynamic.py": "value = 1",
    "unused.py": "",
}


@pytest.mark.parametrize("edited", FILES)
def test_an_edit_to_any_file_that_it_imports_changes_the_checksum_and_takes_effect(tmp_path, edited):
    write(tmp_path, FILES)
    before = UserCode.read("method", "mine.py:f")
    assert before() == 3
    write(tmp_path, {edited: FILES[edited].replace("= 1", "= 10") + "\n# edited"})
    after = UserCode.read("method", "mine.py:f")
    assert (after == before) == (edited == "unused.py")
    assert after() == (12 if "= 1" in FILES[edited] else 3)


def test_an_import_that_no_checksum_could_cover_is_refused_every_time(tmp_path):
    write(tmp_path, {"mine.py": "f = lambda: __import__('my_late')", "my_late.py": ""})
    code = UserCode.read("method", "mine.py:f")
    for _ in range(2):
        with pytest.raises(UserError, match="Import it at the top"):
            code()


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
        ("g = 1", "defines no function or class named f"),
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
