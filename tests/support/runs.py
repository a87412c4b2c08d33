from bnnexp.runner.experiment import Experiment
from bnnexp.runner.unit import Results, computed_here


def run(config):
    """A config's tables, made in this process with no cache and no run folder."""
    experiment = Experiment(type(config).__module__.split(".")[-2])
    return experiment.tables.make_tables(config, Results(experiment.compute.plan(config), computed_here()))
