"""Numbers, verdicts, activations and priors, as sentences and labels give them."""

import re
from collections.abc import Iterable

import pandas as pd

WARNING = "Warning: "
ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "leaky": "leaky ReLU", "rbf": "RBF", "sin": "sine"}
TARGETS = {
    "rbf": "RBF GP",
    "periodic": "periodic GP",
    "rational_quadratic": "rational quadratic GP",
    "matern": "Matérn GP",
    "linear": "linear GP",
    "abs": "absolute values",
    "curves": "example curves",
}
PRIORS = {"fan_in": "fan-in", "low_rank": "low-rank", "full": "full-covariance"}


def number(value: float | None) -> str:
    """Three significant digits, and whole numbers in full up to a million."""
    if value is None:
        return "–"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}").replace("-", "−")


def span(values: pd.Series, digits: int = 2) -> str:
    """From the least to the greatest, as in "0.83 to 6,500"."""
    ends = (
        f"{end:,.0f}" if min(100, 10**digits - 0.5) <= abs(end) < 1e6 else f"{end:.{digits}g}"
        for end in (values.min(), values.max())
    )
    return " to ".join(dict.fromkeys(ends))


def layers(depth: int) -> str:
    return "1 hidden layer" if depth == 1 else f"{depth} hidden layers"


def listed(items: Iterable[object], last: str = "and") -> str:
    """As in "1, 2 and 4"."""
    *most, final = map(str, items)
    return f"{', '.join(most)} {last} {final}" if most else final


def capital(text: str) -> str:
    """For the start of a sentence."""
    return text[:1].upper() + text[1:]


def cells_of(text: str) -> list[list[str]]:
    """The rows of a table that `prose` wrote, its header first; or none, of a paragraph."""
    if not re.match(r"\| .* \|\n\| ---", text):
        return []
    header, _, *rows = (line[2:-2].split(" | ") for line in text.split("\n"))
    return [[cell.strip().replace(r"\|", "|") for cell in row] for row in (header, *rows)]


def warning_if(wrong: object, sentence: str) -> str:
    """A finding that starts with "Warning: " is repeated on the terminal when the run ends."""
    return WARNING * bool(wrong) + sentence


def sentences(text: str) -> list[str]:
    """Each starts with a capital, so "et al. (2022)" ends none."""
    return re.split(r"(?<=[.?!]) (?=[A-Z])", text)


def activation_label(activation: str) -> str:
    return ACTIVATIONS.get(activation, activation)


def case_label(case: str, between: str = " for the ") -> str:
    """`relu_rbf` is "ReLU network for the RBF GP"."""
    activation, target = case.split("_", 1)
    return f"{activation_label(activation)} network{between}{TARGETS[target]}"


def prior_label(prior: str) -> str:
    return f"{PRIORS.get(prior, prior)} prior"
