import errno
import fcntl
import os
import platform

import pytest

from bnnexp.commands.scratch import remove_abandoned, scratch_folder


def test_what_another_machine_left_goes_only_when_it_is_old(tmp_path):
    folder, part, entry = tmp_path / "scratch-elsewhere", tmp_path / ".1.part", tmp_path / "1.npz"
    folder.mkdir(), part.touch(), entry.touch()
    remove_abandoned(tmp_path)
    assert set(tmp_path.iterdir()) == {folder, part, entry}
    for path in (folder, part, entry):
        os.utime(path, (0, 0))
    remove_abandoned(tmp_path)
    assert list(tmp_path.iterdir()) == [entry]


def test_a_folder_in_use_stays_where_locks_do_not_reach_other_machines(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with scratch_folder(tmp_path) as folder:
        monkeypatch.setattr(platform, "node", lambda: "another-node")
        remove_abandoned(tmp_path)
        assert folder.is_dir()


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK])
def test_a_folder_in_use_stays_however_old_with_or_without_flock(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    if code:
        monkeypatch.setattr(fcntl, "flock", refuse)
    with scratch_folder(tmp_path) as folder:
        os.utime(folder, (0, 0))
        remove_abandoned(tmp_path)
        assert folder.is_dir()
    assert not folder.exists()
