"""A deep ensemble: modes of the posterior, found from independent starts."""

from typing import Any

import numpy as np

from bnnexp.inference.mode_search import ModeSearch, modes
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.settings import Budget
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Unit

NOISE = None  # a mode would shrink a noise for each row to nothing
MEMBERS_A_RESTART = 2


def _fit(params: tuple[ModeSearch, int, int]) -> dict[str, Any]:
    rounds, count, seed = params
    members = modes(rounds, [[seed_from(seed, "ensemble", n)] for n in range(count)])
    diagnostics = {
        "members": count,
        "steps": max(member.diagnostics["steps"] for member in members),
        "gradients": sum(member.diagnostics["gradients"] for member in members),
    }
    reasons = [member.reason for member in members if member.reason]
    reason = reasons[0].given(failed=len(reasons), members=count) if reasons else None
    draws = np.concatenate([member.arrays["draws"] for member in members])
    return Posterior(rounds.target.model, {"draws": draws}, diagnostics, reason).saved()


def unit(target: Target, budget: Budget, seed: int) -> Unit:
    rounds, count = ModeSearch(target, budget.training), MEMBERS_A_RESTART * budget.training.restarts
    return Unit(_fit, (rounds, count, seed), f"ensemble {target.label}", **rounds.cost(count)._asdict())
