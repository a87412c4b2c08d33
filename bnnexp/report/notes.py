"""The claims' notes, with what several of them say taken out to stand once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z])")


class Notes(NamedTuple):
    own: list[str]  # for each claim, what no other says
    marks: list[list[int]]  # for each claim, its shared notes, numbered from 1
    shared: list[str]


def share(notes: Sequence[str]) -> Notes:
    """Sentences that the same claims hold become one shared note."""
    holders: dict[str, list[int]] = defaultdict(list)
    for index, note in enumerate(notes):
        for sentence in dict.fromkeys(_SENTENCE_END.split(note)) if note else ():
            holders[sentence].append(index)
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for sentence, indices in holders.items():
        groups[tuple(indices)].append(sentence)
    common = [indices for indices in groups if len(indices) > 1]
    return Notes(
        [" ".join(groups.get((index,), [])) for index in range(len(notes))],
        [[number for number, held in enumerate(common, 1) if index in held] for index in range(len(notes))],
        [" ".join(groups[indices]) for indices in common],
    )
