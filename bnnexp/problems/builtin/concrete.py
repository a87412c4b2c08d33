"""The strength of 1,030 mixes of concrete (Yeh, 1998), with its standard splits."""

from bnnexp.problems.problem import Standard
from bnnexp.problems.uci import NETWORK, standard_table

NOISE = 5.4  # as benchmarks/uci_noise.py chooses it, since chains do not mix under a learned one
PROBLEM = standard_table("concrete", Standard(1, "many rows", NETWORK), noise=NOISE)
