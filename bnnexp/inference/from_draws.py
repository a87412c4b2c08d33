"""A variational fit that also starts from exact draws, so that its error is its family's, not its start's."""

from dataclasses import replace
from typing import Any

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, best_of
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays, Unit

STARTS = 2  # each from a chain of its own


def _fit(params: tuple[Rounds, int], usual: Arrays, reference: Arrays) -> dict[str, Any]:
    """`draws_gain` is the ELBO from the draws less that from the method's usual starts."""
    rounds, seed = params
    draws = reference["draws"][:STARTS, -1]
    [drawn] = rounds.fit_from([[seed_from(seed, "from draws", n) for n in range(len(draws))]], draws)
    own = Posterior.load(rounds.target.model, usual)
    best, gain = best_of(own, drawn), drawn.diagnostics["elbo"] - own.diagnostics["elbo"]
    return replace(best, diagnostics={**best.diagnostics, "draws_gain": gain}).saved()


def unit(rounds: Rounds, seed: int, usual: Unit, reference: Unit) -> Unit:
    """The better of the method's `usual` fit and one from the chains, whose prior must have no factor."""
    cost = rounds.cost(1)._asdict()
    return Unit(_fit, (rounds, seed), f"{usual.label} from draws", needs=(usual, reference), **cost)
