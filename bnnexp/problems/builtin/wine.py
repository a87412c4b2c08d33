"""The quality of 1,599 red wines (Cortez and others, 2009), with its standard splits."""

from bnnexp.problems.problem import Standard
from bnnexp.problems.uci import NETWORK, standard_table

PROBLEM = standard_table("wine", Standard(1, "much noise, which is learned", NETWORK))
