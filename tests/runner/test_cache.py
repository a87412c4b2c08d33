import sys
from dataclasses import dataclass, field

import numpy as np
import pytest

from bnnexp.runner import source
from bnnexp.runner.cache import Cache
from bnnexp.runner.experiment import experiments
from bnnexp.runner.unit import Unit, with_needs


@dataclass(frozen=True)
class Params:
    data: np.ndarray
    place: str = field(default="here", compare=False)


def double(params):
    return {"doubled": 2 * params.data, "count": len(params.data)}


def unit(*data, **options):
    return Unit(double, Params(np.array(data), **options), "double")


def test_the_key_follows_the_data_and_not_its_place():
    assert unit(1, 2).key == unit(1, 2, place="there").key
    assert len({unit(1, 2).key, unit(1, 3).key, unit(1.0, 2.0).key, unit([1], [2]).key}) == 4


def test_no_damaged_byte_changes_a_result_unnoticed(tmp_path):
    cache, doubling = Cache(tmp_path), unit(1, 2)
    cache.compute(doubling)
    whole = cache.path(doubling).read_bytes()
    assert cache.holds(doubling)
    for place in range(0, len(whole), 3):
        cache.path(doubling).write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        if cache.holds(doubling):
            assert {name: a.tolist() for name, a in cache.load(doubling).items()} == {
                "doubled": [2, 4],
                "count": 2,
            }


def smoke_units(configure, name):
    keys = ["problem=gap", "method=all", "reference=recompute"] if name == "benchmark" else []
    return with_needs(experiments()[name].compute.plan(configure(name, "budget=smoke", *keys)).units).values()


@pytest.mark.parametrize("name", sorted(experiments()))
def test_no_unit_depends_on_a_plot_a_claim_or_advice(configure, name):
    units = smoke_units(configure, name)
    modules = {module for unit in units for module in unit.sources}
    files = {file for module in modules for file in source.source_files(module)}
    reached = {part for file in files for part in file.relative_to(source.PACKAGE).with_suffix("").parts}
    assert "numerics" in reached and not reached & {"figures", "claims", "report"}


def test_chains_depend_on_every_file_of_the_kernel():
    files = source.source_files(experiments()["hmc_kl"].compute.__name__)
    compiled = [f for f in source.PACKAGE.glob("numerics/kernel/*.py") if "import numba" in f.read_text()]
    assert compiled and set(compiled) <= set(files)


def test_code_changes_the_digest_and_comments_do_not(tmp_path, monkeypatch):
    digests = []
    for number, code in enumerate(
        ["def f(): return 1", 'def f():\n  "Doc."\n  return 1  # why', "def f(): return 2"]
    ):
        (tmp_path / f"version{number}.py").write_text(code)
        module = type(sys)(f"version{number}")
        module.__file__ = str(tmp_path / f"version{number}.py")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        digests.append(source.source_digest(module.__name__))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("name", sorted(experiments()))
def test_rewording_the_table_reader_recomputes_no_unit(configure, name):
    units = smoke_units(configure, name)
    modules = {module for unit in units for module in (unit.function.__module__, *unit.modules)}
    reached = {file.parent for module in modules for file in source.source_files(module)}
    assert source.PACKAGE / "numerics" in reached
    assert not reached & {source.PACKAGE / "data/table", source.PACKAGE / "data/dataset"}
