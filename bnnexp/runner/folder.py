"""Run folders: outputs/<experiment>/vNNN, its manifest, and the link `latest`."""

import fcntl
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bnnexp.errors import UserError
from bnnexp.runner.files import out_of_space, replacing, write
from bnnexp.runner.manifest import damage_in

FORMAT_VERSION = 3  # bnnexp.migrations reads the earlier ones


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def read_manifest(self) -> dict[str, Any]:
        file = self.path / "manifest.json"
        try:
            manifest = json.loads(file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise UserError(
                f"{self.path} has no manifest.json; give a run folder, such as outputs/hmc_kl/latest"
            ) from None
        except (ValueError, RecursionError):
            raise UserError(f"{file} is damaged: it is not JSON. Run the experiment again.") from None
        version = manifest.get("format_version") if isinstance(manifest, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UserError(
                f"{file} has format {version}, newer than this bnnexp's {FORMAT_VERSION}; upgrade it"
            )
        if version not in range(1, FORMAT_VERSION + 1):
            raise UserError(f"{file} is not the manifest of a bnnexp run")
        if damage := damage_in(manifest):
            raise UserError(f"{file} is damaged: {damage}. Restore it, or run the experiment again.")
        return manifest

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        content = {"format_version": FORMAT_VERSION, **manifest}
        file = self.path / "manifest.json"
        try:
            write(file, json.dumps(content, indent=2) + "\n")
        except OSError as error:
            # On a full disk, the blocks of the old manifest can still hold the run's last status.
            compact = json.dumps(content).encode()
            if not (out_of_space(error) and file.exists() and len(compact) <= 512 * file.stat().st_blocks):
                raise
            with file.open("r+b") as old:
                old.write(compact)
                old.truncate()

    def is_complete_run_of(self, experiment: str) -> bool:
        with suppress(UserError, OSError):
            manifest = self.read_manifest()
            return (manifest["experiment"], manifest["status"]) == (experiment, "complete")
        return False


def _versions(home: Path) -> list[Path]:
    """Newest first."""
    found = [path for path in home.iterdir() if re.fullmatch(r"v[0-9]{3,}", path.name)]
    return sorted(found, key=lambda path: -int(path.name[1:]))


def claim_folder(home: Path) -> RunFolder:
    """A new version folder; `mkdir` settles a race between commands."""
    home.mkdir(parents=True, exist_ok=True)
    number = max((int(path.name[1:]) for path in _versions(home)), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (home / f"v{number:03d}").mkdir()
            return RunFolder(home / f"v{number:03d}")


def complete_runs(home: Path) -> list[RunFolder]:
    """Newest first."""
    return [folder for folder in map(RunFolder, _versions(home)) if folder.is_complete_run_of(home.name)]


def point_latest(home: Path) -> None:
    latest = home / "latest"
    if latest.is_dir() and not latest.is_symlink():  # as scp and zip leave it
        latest.rename(home / f"copy-of-latest-{uuid.uuid4().hex[:6]}")
    # Some file systems have no links. The index names the version folder itself, so it still works.
    if runs := complete_runs(home):
        with suppress(OSError), replacing(latest) as temporary:
            temporary.symlink_to(runs[0].path.name, target_is_directory=True)


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keeps other commands from rewriting `latest` and the index meanwhile."""
    with (out / ".lock").open("a") as file:
        with suppress(OSError):  # a network file system without locks
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
