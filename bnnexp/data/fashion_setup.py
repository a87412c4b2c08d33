"""`python -m bnnexp.data.fashion_setup`: get FashionMNIST by any route, Debian's archive included."""

import shutil
import subprocess
from pathlib import Path

from bnnexp.data.fashion_files import (
    DEBIAN_FOLDER,
    DEBIAN_PACKAGE,
    HOW_TO_GET,
    Unavailable,
    locate,
    move_to_cache,
    scratch_folder,
)

APT = ("apt-get", "-o", "Acquire::http::Timeout=10", "-o", "Acquire::Retries=1")
COMMAND_SECONDS = 300


def _run(folder: Path, *command: str) -> None:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise Unavailable(f"{command[0]} did not finish in {COMMAND_SECONDS} seconds") from error
    if done.returncode:
        last_words = done.stderr.strip().rpartition("\n")[2]
        raise Unavailable(f"{command[0]} failed ({last_words})")


def _download_package(scratch: Path) -> None:
    try:
        _run(scratch, *APT, "download", DEBIAN_PACKAGE)
    except Unavailable:
        # A new machine has no package lists. Private ones need no root and leave the system's alone.
        (scratch / "lists/partial").mkdir(parents=True)
        (scratch / "apt/archives/partial").mkdir(parents=True)
        private = "-o", f"Dir::State::Lists={scratch / 'lists'}", "-o", f"Dir::Cache={scratch / 'apt'}"
        _run(scratch, *APT, *private, "update")
        _run(scratch, *APT, *private, "download", DEBIAN_PACKAGE)


def unpack_debian_package() -> Path:
    """Fill the user's cache from Debian's package, without installing it."""
    if not (shutil.which("apt-get") and shutil.which("dpkg")):
        raise Unavailable("this machine has no apt")
    try:
        with scratch_folder() as name:
            scratch = Path(name)
            _download_package(scratch)
            for package in scratch.glob("*.deb"):
                _run(scratch, "dpkg", "-x", str(package), "root")
            return move_to_cache(scratch / "root" / DEBIAN_FOLDER)
    except OSError as error:
        raise Unavailable(str(error)) from error


def main() -> None:
    """Never fails: the experiments that need no FashionMNIST can still run."""
    try:
        folder = locate()
    except Unavailable as error:
        print(f"{error}. Trying Debian's package.", flush=True)
        try:
            folder = unpack_debian_package()
        except Unavailable as second_error:
            lost = "Depth Figures 3, 4 and 5 cannot be made, nor that of image_depth"
            print(f"That failed too: {second_error}. {lost}.\n{HOW_TO_GET}")
            return
    print(f"FashionMNIST is in {folder}")


if __name__ == "__main__":
    main()
