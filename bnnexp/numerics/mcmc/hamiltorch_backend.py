"""The check for the optional hamiltorch package. It is apart from `hamiltorch_chain`, which loads torch."""

import hashlib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from bnnexp.errors import UserError

HOME_PAGE = "https://github.com/AdamCobb/hamiltorch"


def require_hamiltorch() -> str:
    """Its version and a digest of its code, without importing it: that reseeds the global generators.

    It is installed from a repository, where many commits share a version, and a plain copy has none.
    """
    spec = find_spec("hamiltorch")
    if spec is None or spec.origin is None:
        raise UserError(f"sampler=hamiltorch needs the hamiltorch package. Install it from {HOME_PAGE}")
    version = next((found.version for found in metadata.distributions(name="hamiltorch")), "unknown")
    code = b"".join(file.read_bytes() for file in sorted(Path(spec.origin).parent.glob("*.py")))
    return f"{version}+{hashlib.sha256(code).hexdigest()[:12]}"
