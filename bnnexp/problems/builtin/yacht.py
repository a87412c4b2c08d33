"""The resistance of 308 yacht hulls (Gerritsma, Onnink and Versluis, 1981), with its standard splits."""

from bnnexp.problems.problem import Standard
from bnnexp.problems.uci import NETWORK, standard_table

NOISE = 1.3  # as benchmarks/uci_noise.py chooses it, since chains do not mix under a learned one
PROBLEM = standard_table("yacht", Standard(1, "little noise", NETWORK), noise=NOISE)
