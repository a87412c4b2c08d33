from bnnexp.commands.launch import Job
from bnnexp.runner import unit as unit_module
from bnnexp.runner.cache import Cache
from bnnexp.runner.unit import Unit


def one(params):
    return {"one": 1}


def test_a_job_whose_code_changed_in_the_queue_stores_nothing(tmp_path, monkeypatch):
    unit, cache = Unit(one, 0, "one"), Cache(tmp_path)
    submitted = cache.path(unit)
    monkeypatch.setattr(unit_module, "source_digest", lambda module: "other code")
    Job([unit], cache, 1, True, tmp_path / "receipt.json")()
    assert not submitted.exists() and "changed" in (tmp_path / "receipt.json").read_text()
