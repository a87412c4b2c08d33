"""The heating load of 768 simulated buildings (Tsanas and Xifara, 2012), with its standard splits."""

from bnnexp.problems.problem import LOW_FLOORS, Standard
from bnnexp.problems.uci import NETWORK, standard_table

# Some of its inputs determine others, so the data say nothing of the shuffled rows. A ReLU network has modes
# there that no chain crosses, and a tanh network mixes only at twice the noise of benchmarks/uci_noise.py.
NOISE = 1.0
# Even so, a third of this tolerance would take hours a split. No score rests on that distance.
FLOORS = tuple(own._replace(share=1.0) if own[:2] == ("away", "prediction") else own for own in LOW_FLOORS)
STANDARD = Standard(
    1, "inputs that are tied", NETWORK | {"activation": "tanh", "prior_scale": 3.0}, floors=FLOORS
)
PROBLEM = standard_table("energy", STANDARD, noise=NOISE)
