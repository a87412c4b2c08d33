"""The plan: for each split and depth, the reference and each method, and the assessment of every one."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bnnexp.comparison.assessment import Assessment, Regions, assessment_unit
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.inputs import Attempt, Inputs, read_inputs
from bnnexp.experiments.meanfield_cost.own_methods import OwnMethod, own_unit
from bnnexp.experiments.meanfield_cost.yours import read_scored
from bnnexp.fitting.building import budget_for, builder_of, model_for, network_notes, prepared, settled
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.registry import Method
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Plan, with_needs
from bnnexp.runner.user_code import UserCode

# Of loading the libraries and drawing the figures; and of compiling the kernel, which happens once.
OVERHEAD_SECONDS = 45


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def _attempts(
    config: Config, inputs: Inputs, number: int, build: UserCode | None, own: dict[str, UserCode]
) -> Iterator[Attempt]:
    split = inputs.splits[number]
    data, encoding = split.data, split.data.encoding
    (x, y), (test_x, _) = data.encoded(data.train), data.encoded(data.test)
    grid = inputs.grid[:0] if number else inputs.grid
    shifted_x, grid_x = encoding.inputs(split.shifted), encoding.inputs(grid)
    regions = Regions(test_x, data.test[:, -1], shifted_x, grid_x, encoding.target.scaling)
    budget = budget_for(config, test_x, config.device)
    for depth in config.depth if config.has_depths else [0]:
        target = Target(model := model_for(config, data, depth, build), x, y)
        for method in map(Method, (REFERENCE, *config.methods)):
            job = Assessment(method, model, regions, number)
            yield Attempt(
                number, method.name, model, assessment_unit(job, method.unit(target, budget, split.seed))
            )
        for name, code in own.items():
            method_job = OwnMethod(name, code, build, target, regions, seed_from(split.seed, "own method"))
            yield Attempt(number, name, model, own_unit(method_job))


def plan(config: Config) -> Plan:
    inputs = read_inputs(config.data, config.seed, config.splits, config.network)
    build = builder_of(config.network)
    own = {name: UserCode.read("method", named) for name, named in config.own_methods.items()}
    # Every method meets the reference's model.
    config = settled(config, REFERENCE, bool(inputs.splits[0].data.encoding.target.labels))
    splits = [replace(one, data=prepared(config, one.data, config.data.standardize)) for one in inputs.splits]
    inputs = replace(inputs, splits=splits)
    notes = [] if config.data.path else ["No data.path was given, so this is a built-in example."]
    notes += dict.fromkeys(note for split in inputs.splits for note in split.data.notes)
    checksums = {name: value for split in inputs.splits for name, value in split.data.checksums.items()}
    checksums |= {f"{code.path.name}:{code.name}": code.checksum for code in (build, *own.values()) if code}
    if config.prior_file:
        path = Path(config.prior_file).expanduser()
        checksums[path.name] = hashlib.sha256(path.read_bytes()).hexdigest()
    attempts = [
        attempt for number in range(len(splits)) for attempt in _attempts(config, inputs, number, build, own)
    ]
    inputs, units = replace(inputs, attempts=attempts), [attempt.unit for attempt in attempts]
    notes += network_notes(config, attempts[0].model)
    if config.score.path is not None:
        depths = sorted({attempt.model.network.depth for attempt in attempts})
        inputs = replace(inputs, yours=read_scored(config, depths, inputs.splits, notes, checksums))
    most = OVERHEAD_SECONDS + sum(unit.seconds for unit in with_needs(units).values())
    estimate = (
        f"Estimated time on one core, which the workers share: {_duration(most)} if nothing converges, and "
        "usually a fraction of that. "
        f"To shorten it, {'give fewer depths (depth=1), ' * config.has_depths}lower gradients and steps, or "
        "use a sample of the rows."
    )
    return Plan(units, checksums, [*notes, estimate], inputs=inputs)


def check_sweep(swept: Collection[str], plans: Sequence[Plan]) -> None:
    """A sweep crosses its keys, so one split's training file meets another's test file."""
    if "data.path" in swept and "data.test_path" in swept:
        for data in (plan.inputs.splits[0].data for plan in plans):
            if data.leaked > 1 / 2:
                raise UserError(
                    "This sweep tests each data.path on every data.test_path, and in one pair "
                    f"{data.leaked:.0%} of the test rows are training rows.\n"
                    "Give the whole table as data.path, and the files of held-out row numbers as "
                    "'data.test_rows=index_test_*.txt'."
                )
