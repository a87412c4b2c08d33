"""The long table, with a row for each depth, region and method."""

from bnnexp.comparison.results import assessed, long_table, timing
from bnnexp.experiments.image_depth.config import Config
from bnnexp.runner.tables import Tables
from bnnexp.runner.unit import Results


def make_tables(config: Config, results: Results) -> Tables:
    if results.plan.shortfall:
        return {}
    cells = assessed(results.plan.inputs, results)
    table = long_table(cells, results, config.budget == "smoke")
    return {"distances": table.drop(columns=["repeat", "cpu_seconds"]), "timing": timing(cells, results)}
