import inspect
import typing

import pytest

from bnnexp.runner import experiment
from bnnexp.runner.experiment import experiments


@pytest.mark.parametrize("name", sorted(experiments()))
@pytest.mark.parametrize("part", ["compute", "tables", "figures", "claims"])
def test_each_module_follows_its_protocol(name, part):
    protocol = getattr(experiment, f"{part.capitalize()}Module")
    functions = {key: value for key, value in vars(protocol).items() if not key.startswith("_")}
    assert functions and typing.Protocol in protocol.__bases__
    for key, declared in functions.items():
        found = inspect.signature(getattr(getattr(experiments()[name], part), key))
        assert ["self", *found.parameters] == list(inspect.signature(declared).parameters)
