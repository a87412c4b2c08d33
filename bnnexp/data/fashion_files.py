"""Finding, checking and downloading the four files of FashionMNIST (Xiao, Rasul and Vollgraf, 2017)."""

import gzip
import hashlib
import sys
import tempfile
import threading
import zlib
from pathlib import Path

import pooch

from bnnexp.errors import UserError
from bnnexp.paths import typed_path

# Of the decompressed bytes, because Debian recompressed the files.
SHA256 = {
    "train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    "t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
}
LARGEST_FILE = 16 + 60_000 * 28 * 28
PUBLISHER = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com"
DEBIAN_PACKAGE = "dataset-fashion-mnist"
DEBIAN_FOLDER = Path("usr/share/datasets/fashion-mnist")
ROOT = Path("/")
CONNECT_SECONDS = 5.0
READ_SECONDS = 20.0
HOW_TO_GET = (
    f"Install Debian's package {DEBIAN_PACKAGE}, or put the four *-ubyte.gz files of "
    "github.com/zalandoresearch/fashion-mnist in a folder and pass data.dir=FOLDER."
)


class Unavailable(Exception):
    """A source does not hold or deliver the data; the message says why."""


def cache_folder() -> Path:
    return pooch.os_cache("bnnexp") / "fashion-mnist"


def read_file(folder: Path, name: str) -> bytes:
    """The checked, decompressed bytes of one file, which may be stored with or without gzip."""
    path = folder / f"{name}.gz"
    try:
        if not path.exists() and (folder / name).exists():
            path = folder / name
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        raise Unavailable(f"{path.name} is missing") from None
    except (OSError, EOFError, zlib.error) as error:
        raise Unavailable(f"{path.name} cannot be read ({error})") from error
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise Unavailable(f"{path.name} has the wrong checksum")
    return content


def _fault(folder: Path) -> str | None:
    """Why the folder does not hold the data, if it does not."""
    try:
        for name in SHA256:
            read_file(folder, name)
    except Unavailable as error:
        return str(error)
    return None


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Inside the cache, so that a file moves from it by renaming and no reader sees half of one."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=cache_folder(), prefix="partial-")


def move_to_cache(folder: Path) -> Path:
    """Check the four gzipped files in a scratch folder, and only then keep them."""
    if fault := _fault(folder):
        raise Unavailable(fault)
    for name in SHA256:
        (folder / f"{name}.gz").replace(cache_folder() / f"{name}.gz")
    return cache_folder()


def _await_answer(url: str) -> None:
    """A socket's timeout covers neither the name lookup nor the sum over a host's many addresses."""
    answered = threading.Event()

    def ask() -> None:
        try:
            pooch.HTTPDownloader(timeout=CONNECT_SECONDS)(url, None, None, check_only=True)
        except OSError:
            return
        answered.set()

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(CONNECT_SECONDS)
    if not answered.is_set():
        raise Unavailable("the server cannot be reached")


def download(site: str) -> Path:
    """Fill the user's cache from a site that serves the four gzipped files."""
    _await_answer(f"{site}/{next(iter(SHA256))}.gz")
    print(f"Downloading FashionMNIST (31 MB) to {cache_folder()}", file=sys.stderr)
    fetch = pooch.HTTPDownloader(timeout=READ_SECONDS, chunk_size=1 << 16)
    try:
        with scratch_folder() as scratch:
            for name in SHA256:
                fetch(f"{site}/{name}.gz", Path(scratch, f"{name}.gz"), None)
            return move_to_cache(Path(scratch))
    except OSError as error:  # the errors of requests are among these
        raise Unavailable(str(error)) from error


def locate(directory: str | None = None) -> Path:
    """The folder with the data: `directory`, else the user's cache, Debian's package or a download."""
    if directory is not None:
        folder = Path(directory)
        try:
            folder = typed_path(folder).resolve()
            fault = _fault(folder) if folder.is_dir() else "it is not a folder"
        except (OSError, RuntimeError) as error:
            fault = str(error)
        if fault:
            raise UserError(
                f"data.dir={directory} does not hold FashionMNIST: {fault}.\n"
                "Name the folder with the four *-ubyte.gz files, or leave data.dir out."
            )
        return folder
    for folder in (cache_folder(), ROOT / DEBIAN_FOLDER):
        if not _fault(folder):
            return folder
    try:
        return download(PUBLISHER)
    except Unavailable as error:
        raise Unavailable(f"FashionMNIST is not on this machine, and its download failed: {error}") from error
