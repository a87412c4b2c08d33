import pytest

from bnnexp.experiments.warping.compute import plan
from bnnexp.experiments.warping.tables import make_files, make_tables
from bnnexp.runner.unit import Results, computed_here


@pytest.fixture(scope="session")
def run(configure):
    """The config, tables and files of a smoke run, computed in this process."""

    def run(*overrides):
        config = configure("warping", "budget=smoke", *overrides)
        results = Results(plan(config), computed_here())
        return config, make_tables(config, results), dict(make_files(config, results))

    return run
