"""What a model keeps of its training table, which is none of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.table.cells import PLAIN, TRUTH, fold
from bnnexp.data.table.options import Marks

Label = bool | int | float | str


@dataclass(frozen=True)
class TableSchema:
    columns: tuple[str, ...]  # all of them, in its order
    named: bool  # whether it had a header
    encoding: Encoding
    ranges: tuple[tuple[float, float], ...]  # of each feature, widened to round numbers
    classes: tuple[Label, ...]  # as Python gives them; the encoding has them as text, in the same order
    marks: Marks = field(default_factory=Marks)

    @property
    def from_file(self) -> bool:
        """A DataFrame comes without its target."""
        return self.encoding.target.name in self.columns


def typed(labels: Sequence[str]) -> tuple[Label, ...]:
    """A file's labels as pandas reads them, except that "007" stays text."""
    if sorted(map(fold, labels)) == sorted(TRUTH):
        return tuple(TRUTH[fold(label)] for label in labels)
    if not all(PLAIN.fullmatch(label) and repr(float(label)).removesuffix(".0") == label for label in labels):
        return tuple(labels)
    whole = all(float(label).is_integer() for label in labels)
    return tuple(int(float(label)) if whole else float(label) for label in labels)
