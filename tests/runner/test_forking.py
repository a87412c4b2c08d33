import os
import sys
import threading
from pathlib import Path

import pytest

from bnnexp.runner.containment import contained
from bnnexp.runner.forking import can_fork


@pytest.mark.skipif(not can_fork(), reason="this machine never forks")
def test_no_worker_is_forked_while_a_thread_of_the_users_code_lives():
    done = threading.Event()
    with contained():
        pass
    assert can_fork()
    with contained():
        (thread := threading.Thread(target=done.wait)).start()
    forks = can_fork()
    done.set()
    thread.join()
    assert not forks


def test_no_worker_is_forked_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not can_fork()


def test_contained_code_neither_moves_the_folder_nor_reaches_stdout(tmp_path, capfd):
    before = Path.cwd()
    print("ours")
    with contained():
        os.chdir(tmp_path)
        print("python")
        os.write(1, b"library\n")
    print("ours again")
    out, err = capfd.readouterr()
    assert (out, sorted(err.split())) == ("ours\nours again\n", ["library", "python"])
    assert Path.cwd() == before
