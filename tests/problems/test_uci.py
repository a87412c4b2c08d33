"""Folders in the UCI layout, and the fetching of the standard ones."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from bnnexp.data import uci_files
from bnnexp.errors import UserError
from bnnexp.problems.uci import folder_problem

ROWS = np.column_stack([np.random.default_rng(0).normal(size=(40, 3)).round(3), np.arange(40) % 3])


@pytest.fixture
def folder(tmp_path):
    own = tmp_path / "site [1]" / "yacht" / "data"
    own.mkdir(parents=True)
    np.savetxt(own / "data.txt", ROWS, "%g")
    for split in 0, 2, 10:
        np.savetxt(own / f"index_test_{split}.txt", range(split, split + 5), "%d")
    return own


def test_the_splits_come_in_order_and_a_target_of_whole_numbers_is_a_quantity(folder):
    problem = folder_problem(folder.parent, None, 5)
    assert problem.splits == 3 and folder_problem(folder, None, 2).splits == 2
    for number, first in enumerate([0, 2, 10]):
        data = problem.split(0, number).data
        assert data.test.tolist() == ROWS[first : first + 5].tolist() and not data.encoding.target.labels


def test_the_folder_says_which_columns_are_the_features_and_the_target(folder):
    np.savetxt(folder / "index_features.txt", [0, 1])
    (folder / "index_target.txt").write_text("2\n")
    assert folder_problem(folder, None, 5).split(0, 0).data.test.tolist() == ROWS[:5, :3].tolist()


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("index_target.txt", "4\n", r"no column.*data\.txt"),
        ("index_target.txt", "2\n3\n", "one column"),
        ("index_features.txt", "0\n3\n", r"index_target\.txt.*features"),
        ("index_train_0.txt", "\n".join(map(str, range(20, 40))), "just the rows"),
    ],
)
def test_files_that_contradict_the_table_are_refused(folder, file, text, cause):
    (folder / file).write_text(text)
    with pytest.raises(UserError, match=cause):
        folder_problem(folder, None, 5)


@pytest.fixture
def site(folder, tmp_path, monkeypatch):
    """It serves that folder as the standard yacht, to a machine with an empty cache."""
    checksums = {
        f"yacht/data/{own.name}": hashlib.sha256(own.read_bytes()).hexdigest() for own in folder.iterdir()
    }
    monkeypatch.setattr(uci_files, "_checksums", lambda name: checksums)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parents[1])
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(uci_files, "SITE", f"http://127.0.0.1:{server.server_port}/")
        yield
        server.shutdown()


def test_the_files_are_fetched_once(site, folder):
    fetched = uci_files.locate("yacht")
    assert (fetched / "data.txt").read_bytes() == (folder / "data.txt").read_bytes()
    (folder / "data.txt").unlink()
    assert uci_files.locate("yacht") == fetched


@pytest.mark.parametrize("damage", [lambda path: path.write_text("1\n"), lambda path: path.unlink()])
def test_another_file_is_neither_fetched_nor_read(site, folder, damage):
    assert uci_files.locate("yacht", str(folder.parents[1])) == folder
    damage(folder / "index_test_2.txt")
    with pytest.raises(UserError, match=r"yacht.*fetched"):
        uci_files.locate("yacht")
    with pytest.raises(UserError, match=r"index_test_2\.txt.*standard file"):
        uci_files.locate("yacht", str(folder.parents[1]))
