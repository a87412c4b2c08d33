"""Saved priors: `.npz` files of plain arrays and one JSON description, with no pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from bnnexp.errors import UserError
from bnnexp.numerics.mlp import ACTIVATIONS
from bnnexp.numerics.priors.primary import Primary
from bnnexp.numerics.priors.prior import Density, Prior
from bnnexp.numerics.targets import TargetRecord

FORMAT, VERSION = "bnnexp prior", 1
ARRAYS = tuple(field.name for field in fields(Density))
# What zipfile and numpy raise on bytes that were cut short or changed.
DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, TokenError, MemoryError,
)  # fmt: skip


@dataclass(frozen=True)
class Description:
    """All of a prior but its arrays."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    target: TargetRecord
    interval: tuple[float, float]
    primary: Primary


def prior_bytes(prior: Prior) -> bytes:
    """The content of a prior's file; equal priors give equal bytes."""
    description = asdict(Description(prior.name, prior.target, prior.interval, prior.primary))
    arrays: dict[str, Any] = {
        name: np.ascontiguousarray(getattr(prior.density, name), dtype="<f8") for name in ARRAYS
    }
    file = io.BytesIO()
    np.savez(file, format=FORMAT, version=VERSION, description=json.dumps(description), **arrays)
    return file.getvalue()


def _damaged(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is damaged: {cause}. Copy it again, or fit it again with experiment=warping.")


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    foreign = UserError(
        f"{path} is not a saved prior. Give a file from priors/ of a run of experiment=warping."
    )
    try:
        with path.open("rb") as file:
            content = file.read() if file.read(2) == b"PK" and file.seek(0) == 0 else b""
    except OSError as error:
        raise UserError(f"Cannot read the prior {path}: {error.strerror}. Check the path.") from None
    if not content:
        raise foreign
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            ours = "format" in archive and str(archive["format"]) == FORMAT
            # numpy checks a member's checksum only if it happens to read to its end.
            if ours and archive.zip.testzip():
                raise zipfile.BadZipFile
            arrays = {name: np.asarray(archive[name]) for name in archive} if ours else {}
    except DAMAGE:
        raise _damaged(path, "the archive cannot be read") from None
    if not arrays:
        raise foreign
    return arrays


def _fault(description: Description, density: Density) -> str:
    """What makes these no prior, or nothing."""
    primary, arrays = description.primary, vars(density).values()
    sizes, size = primary.architecture.sizes, primary.architecture.size
    if len(sizes) < 2 or min(sizes) < 1 or (sizes[0], sizes[-1]) != (1, 1):
        return f"its network of sizes {sizes} does not have one input and one output"
    if primary.architecture.activation not in (*ACTIVATIONS, "leaky"):
        return f"its activation {primary.architecture.activation!r} is unknown"
    if not (description.interval[0] < description.interval[1] and min(primary.x_scale, primary.y_scale) > 0):
        return "its interval is empty, or a scale is not positive"
    if any(array.dtype != np.float64 or not np.isfinite(array).all() for array in arrays):
        return "its arrays are not all finite numbers in double precision"
    count, rank = density.shares.size, density.factors.shape[2:3] or (0,)
    if [array.shape for array in arrays] != [(count,), (count, size), (count, size, *rank), (size,)]:
        return f"its arrays do not fit a network of {size} weights"
    if abs(density.shares.sum() - 1) > 1e-9 or min(density.shares.min(), density.sd.min()) <= 0:
        return "its shares do not sum to 1, or a share or a standard deviation is not positive"
    return ""


def load_prior(path: str | PathLike[str]) -> Prior:
    """A prior that `bnnexp experiment=warping` saved under priors/.

    Args:
        path: its `.npz` file.

    Returns:
        A prior over a network's weights: `.sample(n, seed)` gives (n, weights), `.functions(x, n, seed)`
        their values (n, len(x)), `.log_prob(weights)` the log density and `.network()` a torch module.

    Raises:
        ValueError: with the cause, for a file that is missing, foreign, damaged or of a newer format.

    >>> load_prior("priors/tanh_rbf_low_rank.npz").functions([0.0, 1.0], 5).shape  # doctest: +SKIP
    (5, 2)
    """
    file = Path(path).expanduser()
    arrays = _read_arrays(file)
    version = arrays.get("version", np.array(0))
    if version.shape or version.dtype.kind != "i" or version < 1:
        raise _damaged(file, "it has no format version")
    if version > VERSION:
        raise UserError(
            f"{file} has format {version}, and this bnnexp reads up to {VERSION}. Upgrade bnnexp."
        )
    if missing := [name for name in ("description", *ARRAYS) if name not in arrays]:
        raise _damaged(file, f"it lacks {', '.join(missing)}")
    try:
        description = TypeAdapter(Description).validate_json(str(arrays["description"]))
    except ValidationError:
        raise _damaged(file, "its description cannot be read") from None
    density = Density(*(arrays[name] for name in ARRAYS))
    if fault := _fault(description, density):
        raise _damaged(file, fault)
    return Prior(description.name, description.target, description.interval, description.primary, density)
