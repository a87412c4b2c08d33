"""The captions, the answer and the findings, which prose.md holds."""

from bnnexp.report.prose import Prose

PROSE = Prose(__package__)
