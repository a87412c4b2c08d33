"""How figures are printed: their style, their width, and whether they carry a stamp."""

from dataclasses import dataclass, field
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import rcParamsDefault

from bnnexp.errors import UserError
from bnnexp.paths import typed_path
from bnnexp.report.style import STYLE

INCHES = 2, 20
MAX_STYLE_BYTES = 200_000
# Labels hold the user's text, which neither TeX nor mathtext may interpret. Write symbols in Unicode.
PLAIN_TEXT = {"text.usetex": False, "text.parse_math": False, "axes.formatter.use_mathtext": False}


@dataclass(frozen=True)
class Printing:
    style: dict[Any, Any] = field(default_factory=dict)  # laid over bnnexp's own
    width: float | None = None  # inches; a figure keeps its shape, and its text keeps its size
    stamp: bool = True

    def __post_init__(self) -> None:
        if self.width is not None and not INCHES[0] <= self.width <= INCHES[1]:
            raise UserError(f"--width is in inches, from {INCHES[0]} to {INCHES[1]}, as in --width 5.5")

    @property
    def adapted(self) -> bool:
        """Whether text may have less room than a figure was designed with."""
        return bool(self.style or self.width)

    @property
    def parameters(self) -> dict[Any, Any]:
        """For `matplotlib.rc_context`. Fonts that a style names fall back on ours for symbols such as ‖."""
        families = [*self.style.get("font.family", []), *STYLE["font.family"], "DejaVu Sans"]
        return STYLE | self.style | PLAIN_TEXT | {"font.family": list(dict.fromkeys(families))}


def read_style(name: str) -> dict[Any, Any]:
    """The settings of one of matplotlib's styles, or of a style's file."""
    library, path = {"default": {}, **matplotlib.style.library}, typed_path(name)
    if name in library:
        source = library[name]
    elif not path.is_file():
        names = ", ".join(style for style in library if not style.startswith("_"))
        raise UserError(f"--style {name} is no file, and none of matplotlib's styles: {names}")
    elif path.stat().st_size > MAX_STYLE_BYTES:
        raise UserError(f"--style {name} is over the limit of {MAX_STYLE_BYTES // 1000} kB for a style")
    else:
        try:
            source = matplotlib.rc_params_from_file(path, fail_on_error=True, use_default_template=False)
        except (ValueError, TypeError, SyntaxError) as error:
            raise UserError(f"--style {name} is not a style that matplotlib reads: {error}") from None
        if not source:
            raise UserError(f"--style {name} holds no setting; write lines such as 'font.size: 8'")
    return {key: source[key] for key in source if key in rcParamsDefault and key != "backend"}
