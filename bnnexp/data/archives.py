"""What users keep: `.npz` files of plain arrays, a format version and a JSON description; no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from bnnexp.errors import UserError

T = TypeVar("T")

# What zipfile and numpy raise on bytes that were cut short or changed.
DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, TokenError, MemoryError,
)  # fmt: skip
# The largest model that the keys allow, 80,000 draws of 5,000 weights, takes 1.6 GB.
MAX_BYTES = 2 * 10**9
OWN = ("format", "version", "description")


class Contents(NamedTuple):
    """Of a file, before its description is checked."""

    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Archive:
    """One kind of file."""

    noun: str
    version: int
    maker: str  # the command that fits one
    place: str  # where the user finds one
    migrate: Callable[[int, Contents], Contents] = lambda version, stored: stored  # from an older format

    def pack(self, description: Any, arrays: Mapping[str, Any]) -> bytes:
        """`description` is a dataclass. Equal contents give equal bytes."""
        file, text = io.BytesIO(), json.dumps(asdict(description))
        np.savez(file, format=f"bnnexp {self.noun}", version=self.version, description=text, **arrays)
        return file.getvalue()

    def begins(self, head: bytes) -> bool:
        """Whether a file that starts with these bytes is of this kind, whole or not."""
        return head.startswith(b"PK") and f"bnnexp {self.noun}".encode("utf-32-le") in head

    def damaged(self, path: Path, cause: str) -> UserError:
        return UserError(f"{path} is damaged: {cause}. Copy it again, or fit it again with {self.maker}.")

    def _arrays(self, path: Path) -> dict[str, NDArray[Any]]:
        foreign = UserError(f"{path} is not a saved {self.noun}. Give a file from {self.place}.")
        try:
            file = path.open("rb")
        except OSError as error:
            raise UserError(
                f"Cannot read the {self.noun} {path}: {error.strerror}. Check the path."
            ) from None
        try:
            with file:
                if file.read(2) != b"PK" or file.seek(0):
                    raise foreign
                with np.load(file, allow_pickle=False) as archive:
                    if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                        limit = f"{MAX_BYTES // 10**9} GB"
                        raise UserError(f"{path} unpacks to over the limit of {limit} for a {self.noun}.")
                    ours = "format" in archive and str(archive["format"]) == f"bnnexp {self.noun}"
                    # numpy checks a member's checksum only if it happens to read to its end.
                    if ours and archive.zip.testzip():
                        raise zipfile.BadZipFile
                    arrays = {name: np.asarray(archive[name]) for name in archive} if ours else {}
        except UserError:
            raise
        except DAMAGE:
            raise self.damaged(path, "the archive cannot be read") from None
        if not arrays:
            raise foreign
        return arrays

    def read(
        self, path: Path, described: type[T], needed: Iterable[str]
    ) -> tuple[T, dict[str, NDArray[Any]]]:
        """The description and the arrays, in today's format; `UserError` for a foreign or damaged file."""
        arrays = self._arrays(path)
        version = arrays.get("version", np.array(0))
        if version.shape or version.dtype.kind != "i" or version < 1:
            raise self.damaged(path, "it has no format version")
        if version > self.version:
            raise UserError(
                f"{path} has format {version}, and this bnnexp reads up to {self.version}. Upgrade bnnexp."
            )
        if missing := [name for name in ("description", *needed) if name not in arrays]:
            raise self.damaged(path, f"it lacks {', '.join(missing)}")
        try:
            others = {name: array for name, array in arrays.items() if name not in OWN}
            stored = Contents(json.loads(str(arrays["description"])), others)
            stored = self.migrate(int(version), stored) if version < self.version else stored
            return TypeAdapter(described).validate_json(json.dumps(stored.description)), stored.arrays
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self.damaged(path, "its description cannot be read") from None
