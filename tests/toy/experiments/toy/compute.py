"""A unit leaves its process id in $TOY_GATE, waits while hold-<size> is there, and fails on raise-<size>."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Plan, Unit


@dataclass(frozen=True)
class Draw:
    seed: int
    size: int
    repeat: int


def draw(params):
    gate = Path(os.environ["TOY_GATE"])
    (gate / f"started-{params.size}-{params.repeat}-{os.getpid()}").write_text(os.environ["OMP_NUM_THREADS"])
    deadline = time.monotonic() + 300
    while (gate / f"hold-{params.size}").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    if (gate / f"raise-{params.size}").exists():
        raise ArithmeticError("as the test asked")
    return {"values": np.random.default_rng(seed_from(params)).normal(size=params.size)}


def average(params, drawn):
    return {"mean": drawn["values"].mean()}


def plan(config):
    memory = 10**15 if config.data.name == "huge" else 0
    units = []
    for size in config.size:
        for repeat in range(config.repeats):
            params = Draw(config.seed, size, repeat)
            drawn = Unit(draw, params, f"draw size={size}", seconds=10 - size, memory=memory)
            units.append(Unit(average, params, f"average size={size}", needs=(drawn,)))
    return Plan(units, shortfall="the data is absent; get it" if config.data.name == "absent" else None)
