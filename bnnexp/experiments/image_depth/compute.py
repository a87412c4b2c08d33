"""The plan: a cell for each depth, all on one sample of the images."""

from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.comparison.keys import MEANFIELD, built_in_methods
from bnnexp.errors import UserError
from bnnexp.experiments.image_depth.config import Config
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.prepared import prepare
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.builtin import problem_named
from bnnexp.runner.unit import Plan


def plan(config: Config) -> Plan:
    try:
        split = problem_named(config.problem).split(config.seed, 0)
    except UserError as error:  # the other experiments of `all` can still run
        return Plan([], shortfall=f"Its figure was not made. {error}")
    keys = {name: value for name, value in config if name in FitSettings.model_fields}
    cells = []
    for depth in config.depth:
        settings = FitSettings.model_validate(keys | {"method": REFERENCE, "depth": depth, "prior": "fan_in"})
        names = config.method if depth == config.depth[0] else ()
        cell = Cell(
            labels={"depth": depth},
            repeat=0,
            split=split,
            fit=prepare(settings, split.data),
            seed=seed_from(config.seed, config.problem, depth),
            methods=built_in_methods((*names, MEANFIELD, CONTROL)),
            own_methods=read_own_methods(config) if names else {},
            device=config.device,
        )
        cells.append(cell)
    return plan_of(cells)
