"""The check for the optional hamiltorch package. It is apart from `hamiltorch_chain`, which loads torch."""

from importlib.util import find_spec

from bnnexp.errors import UserError

HOME_PAGE = "https://github.com/AdamCobb/hamiltorch"


def require_hamiltorch() -> None:
    """Raise unless hamiltorch is installed, without importing it: that reseeds the global generators."""
    if find_spec("hamiltorch") is None:
        raise UserError(f"sampler=hamiltorch needs the hamiltorch package. Install it from {HOME_PAGE}")
