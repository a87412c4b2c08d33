"""The plan: for each split and depth, the reference and each method, and the assessment of every one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.assessment import Assessment, assess
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.inputs import Inputs, read_inputs
from bnnexp.experiments.meanfield_cost.yours import read_scored
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.registry import Method
from bnnexp.models.building import effort_for, model_for
from bnnexp.numerics.model import Problem
from bnnexp.runner.pool import with_needs
from bnnexp.runner.unit import Plan, Unit

# Of loading the libraries and drawing the figures; and of compiling the kernel, which happens once.
OVERHEAD_SECONDS = 45


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def _units(config: Config, inputs: Inputs, number: int) -> Iterator[Unit]:
    split = inputs.splits[number]
    data, encoding = split.data, split.data.encoding
    (x, y), (test_x, _) = data.encoded(data.train), data.encoded(data.test)
    grid = inputs.grid[:0] if number else inputs.grid
    rows = test_x, data.test[:, -1], encoding.inputs(split.shifted), encoding.inputs(grid)
    effort = effort_for(config, test_x, config.device)
    for depth in config.depth:
        model = model_for(config, encoding, depth)
        # Thousands of draws at each row, three times over for the reference's halves.
        seconds = 0.5 + 1e-6 * (model.size + 1000 * model.architecture.sizes[-1]) * (
            2 * len(test_x) + len(grid)
        )
        for method in map(Method, (REFERENCE, *config.methods)):
            fit = method.unit(Problem(model, x, y), effort, split.seed)
            job = Assessment(method, model, *rows, encoding.target.scaling, number)
            label = f"assess {method.name} depth={depth}"
            yield Unit(assess, job, label, seconds, fit.memory + 2**27, (fit,), (method.module,))


def plan(config: Config) -> Plan:
    inputs = read_inputs(config.data, config.seed, config.splits)
    notes = [] if config.data.path else ["No data.path was given, so this is a built-in example."]
    notes += dict.fromkeys(note for split in inputs.splits for note in split.data.notes)
    checksums = {name: value for split in inputs.splits for name, value in split.data.checksums.items()}
    if config.score.path is not None:
        inputs = replace(inputs, yours=read_scored(config, inputs.splits, notes, checksums))
    units = [unit for number in range(len(inputs.splits)) for unit in _units(config, inputs, number)]
    most = OVERHEAD_SECONDS + sum(unit.seconds for unit in with_needs(units).values())
    estimate = (
        f"Estimated time on one core, which the workers share: {_duration(most)} if nothing converges, and "
        "usually a fraction of that. "
        "To shorten it, give fewer depths (depth=1), lower gradients and steps, or use a sample of the rows."
    )
    return Plan(units, checksums, [*notes, estimate], inputs=inputs)


def check_sweep(swept: Collection[str], plans: Sequence[Plan]) -> None:
    """A sweep crosses its keys, so one split's training file meets another's test file."""
    if "data.path" in swept and "data.test_path" in swept:
        for data in (plan.inputs.splits[0].data for plan in plans):
            if 2 * data.leaked > len(data.test):
                raise UserError(
                    "This sweep tests each data.path on every data.test_path, and in one pair "
                    f"{data.leaked:,} of {len(data.test):,} test rows are training rows.\n"
                    "Give the whole table as data.path, "
                    "and the files of held-out row numbers as 'data.test_rows=index_test_*.txt'."
                )
