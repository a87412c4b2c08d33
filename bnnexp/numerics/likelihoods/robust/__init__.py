"""Heavy tails on a log-like scale, with a probability of its own for a value that many rows share."""

from bnnexp.numerics.likelihoods.robust.hurdle import Hurdle
from bnnexp.numerics.likelihoods.robust.student import StudentNoise

LIKELIHOODS = (Hurdle, StudentNoise)
