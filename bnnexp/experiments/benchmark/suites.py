"""The suites, and the keys that their problems share. This imports nothing heavy: `--help` reads it."""

from typing import Any

SUITES = {
    "small": ("gap", "cubic", "friedman", "diabetes", "moons", "xor", "cancer", "iris"),
    "uci": ("concrete", "energy", "yacht", "wine"),
    "images": ("fashion", "digits"),
}
NAMED = tuple(name for suite in SUITES.values() for name in suite)
SPLITS = 5  # of the user's table

# What a problem's `Standard` leaves unsaid, and the defaults for the user's tables.
MODEL: dict[str, Any] = {
    "depth": 1,
    "width": 50,
    "activation": "relu",
    "prior": "fan_in",
    "prior_scale": 1.4142,
    "noise": None,
    "scaling": "plain",
}
SMOKE = {"chains": 2, "warmup": 20, "ess": 20, "gradients": 2000, "restarts": 1, "steps": 300}

# For a reference that goes on until its floors are low.
PRECISE_CHAINS = {"ess": 400, "gradients": 20_000_000}
