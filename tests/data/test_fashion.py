"""Made-up files stand in for the real ones, and a server on loopback for the publisher."""

import gzip
import hashlib
import os
import shutil
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from bnnexp.data import fashion_files, fashion_setup
from bnnexp.data.fashion import load_digits, load_fashion
from bnnexp.data.fashion_files import DEBIAN_FOLDER, SHA256, Unavailable, cache_folder, download, locate
from bnnexp.errors import UserError

IMAGES = "train-images-idx3-ubyte.gz"
PIXELS = np.random.default_rng(0).integers(0, 256, (25, 784), dtype=np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A folder of good files, on a machine with an empty cache, no Debian package and no publisher."""
    folder = tmp_path / "Données (1)"
    folder.mkdir()
    for part, pixels in ("train", PIXELS[:20]), ("t10k", PIXELS[20:]):
        contents = {
            f"{part}-images-idx3-ubyte": bytes(16) + pixels.tobytes(),
            f"{part}-labels-idx1-ubyte": bytes(8) + bytes(range(len(pixels))),
        }
        for name, content in contents.items():
            (folder / f"{name}.gz").write_bytes(gzip.compress(content))
            monkeypatch.setitem(SHA256, name, hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(fashion_files.pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(fashion_files, "ROOT", tmp_path / "root")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(fashion_files, "PUBLISHER", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        yield folder


@pytest.fixture
def site(files):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=files)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "error page": lambda path: path.write_text("<html>Please sign in</html>"),
    "other data": lambda path: path.write_bytes(gzip.compress(b"digits")),
    "missing": lambda path: path.unlink(),
}


def test_the_last_tenth_is_withheld_and_the_rest_sets_the_scale(files):
    data = load_fashion(files)
    expected = (PIXELS - PIXELS[:18].mean()) / PIXELS[:18].std()
    np.testing.assert_allclose(data.train.images, expected[:18], atol=1e-5)
    np.testing.assert_allclose(data.validation.images, expected[18:20], atol=1e-5)
    np.testing.assert_allclose(data.test.images, expected[20:], atol=1e-5)
    assert data.validation.labels.tolist() == [18, 19]


def test_digits_are_standardised_too():
    images = load_digits().train.images
    assert (images.mean(), images.std()) == pytest.approx((0, 1), abs=1e-4)


def test_sources_are_tried_in_order(files, site, monkeypatch):
    debian = shutil.copytree(files, fashion_files.ROOT / DEBIAN_FOLDER)
    monkeypatch.setattr(fashion_files, "PUBLISHER", site)
    assert locate() == debian
    shutil.copytree(files, cache_folder())
    assert locate() == cache_folder()
    assert locate(str(files)) == files
    DAMAGE["truncated"](cache_folder() / IMAGES)
    assert locate() == debian
    shutil.rmtree(debian)
    assert locate() == cache_folder()
    assert (cache_folder() / IMAGES).read_bytes() == (files / IMAGES).read_bytes()


def test_unzipped_files_and_a_tilde_are_accepted(files, monkeypatch):
    for path in list(files.iterdir()):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    monkeypatch.setenv("HOME", str(files.parent))
    assert locate(f"~/{files.name}") == files


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_wrong_data_dir_is_the_users_mistake_even_with_a_good_cache(files, damage):
    shutil.copytree(files, cache_folder())
    DAMAGE[damage](files / IMAGES)
    with pytest.raises(UserError, match=IMAGES):
        locate(str(files))


def test_a_data_dir_that_is_no_folder(files):
    with pytest.raises(UserError, match="not a folder"):
        locate(str(files / IMAGES))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_download_leaves_nothing(files, site, damage):
    DAMAGE[damage](files / IMAGES)
    with pytest.raises(Unavailable, match=IMAGES):
        download(site)
    assert not list(cache_folder().iterdir())


def test_a_server_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(fashion_files, "CONNECT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Unavailable, match="reached"):
        download(f"http://127.0.0.1:{silent.getsockname()[1]}")


def fake_apt(files, monkeypatch, apt):
    folder = files.parent / "bin"
    folder.mkdir()
    dpkg = f'mkdir -p "$3/{DEBIAN_FOLDER}" && cp "{files}"/* "$3/{DEBIAN_FOLDER}"'
    for name, script in ("apt-get", apt), ("dpkg", dpkg):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_setup_gets_package_lists_when_the_machine_has_none(files, monkeypatch, capsys):
    apt = 'case "$*" in *Lists=*update) touch lists/x;; *Lists=*) mv lists/x a.deb;; *) exit 100;; esac'
    fake_apt(files, monkeypatch, apt)
    fashion_setup.main()
    assert str(cache_folder()) in capsys.readouterr().out.splitlines()[-1]
    assert sorted(path.stem for path in cache_folder().iterdir()) == sorted(SHA256)


def test_setup_says_how_to_get_the_data_when_all_fails(files, monkeypatch, capsys):
    fake_apt(files, monkeypatch, "echo 'E: no network' >&2; exit 100")
    fashion_setup.main()
    said = capsys.readouterr().out
    assert "E: no network" in said
    assert "data.dir=" in said
