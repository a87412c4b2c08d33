"""What a manifest must hold for its run to be redrawn, and the checksums that show a later change."""

import codecs
import gzip
import hashlib
import json
import zlib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bnnexp.errors import UserError

_TableName = Annotated[str, Field(pattern=r"^[^/\x00]{1,200}$")]


class _Entries(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _StoredConfig(_Entries):
    """Any other key that is missing counts as one added since the run, and takes its default."""

    budget: str
    seed: int


class _StoredVariant(_Entries):
    swept: dict[str, Any]
    config: _StoredConfig
    notes: list[str]


class _Part(_Entries):
    rows: int = Field(ge=0)
    columns: dict[str, str] | None


class _Hardware(_Entries):
    processor: str


class _Manifest(_Entries):
    experiment: str
    status: str
    command: str
    package_version: str
    git_commit: str | None
    hardware: _Hardware
    started: str
    variants: list[_StoredVariant] = Field(min_length=1)
    tables: dict[_TableName, list[_Part]]
    # These come as the run goes on.
    cpu_seconds: float | None = None
    checksums: dict[str, str] = {}
    files: list[str] = []
    failures: list[str] = []

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.tables and self.cpu_seconds is None:
            raise ValueError("cpu_seconds is missing")
        for name, parts in self.tables.items():
            if len(parts) != len(self.variants):
                raise ValueError(f"tables.{name} has {len(parts)} parts for {len(self.variants)} variants")
        return self


def damage_in(manifest: dict[str, Any]) -> str | None:
    """The first entry that is missing or of the wrong kind, in words."""
    try:
        _Manifest.model_validate(manifest)
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            return problem["msg"].removeprefix("Value error, ")
        entry = ".".join(map(str, problem["loc"]))
        return f"{entry} is missing" if problem["type"] == "missing" else f"{entry} is not as a run writes it"
    return None


def table_file(folder: Path, table: str) -> Path:
    """A run writes plain files; the published runs keep their large tables in gzip."""
    plain = folder / "tables" / f"{table}.csv"
    packed = plain.with_name(f"{plain.name}.gz")
    return packed if packed.is_file() and not plain.exists() else plain


def _content(file: Path) -> bytes:
    try:
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{file} is damaged. Restore it, or run the experiment again.") from None


def checksums(folder: Path, manifest: dict[str, Any]) -> dict[str, str]:
    """SHA-256, by file, of all that a report is drawn from. It ignores line ends, which git may convert."""
    variants = [(variant["swept"], variant["config"]) for variant in manifest["variants"]]
    entries = json.dumps([manifest["experiment"], variants, manifest["tables"]], sort_keys=True)
    found = {"manifest.json": hashlib.sha256(entries.encode()).hexdigest()}
    for table in manifest["tables"]:
        if (file := table_file(folder, table)).is_file():
            content = _content(file).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
            found[f"tables/{table}.csv"] = hashlib.sha256(content).hexdigest()
    return found


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    """A table that is missing is left for its reader to name."""
    for name, checksum in checksums(folder, manifest).items():
        if manifest["checksums"].get(name) != checksum:
            raise UserError(
                f"{folder / name} is not as the run wrote it. Restore it, or run the experiment again.\n"
                "If you changed it on purpose, take the entry 'checksums' out of manifest.json."
            )
