"""Filling a run folder from the cache: the tables, and the files that an experiment hands out."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from bnnexp.commands.drawing import labels
from bnnexp.commands.report import derive
from bnnexp.runner.cache import Cache
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder
from bnnexp.runner.manifest import checksums
from bnnexp.runner.request import Request
from bnnexp.runner.tables import save_run_table
from bnnexp.runner.unit import Plan, Results, with_needs


def _timing(plan: Plan, cache: Cache) -> pd.DataFrame:
    rows = [(unit.label, cache.cpu_seconds(unit)) for unit in with_needs(plan.units).values()]
    return pd.DataFrame(rows, columns=["unit", "cpu_seconds"])


def publish(request: Request, plans: list[Plan], cache: Cache, folder: RunFolder) -> None:
    """Writes the tables and all that derives from them."""
    module = request.experiment.tables
    plans = [
        replace(plan, units=[u for u in plan.units if not u.optional or cache.holds(u)]) for plan in plans
    ]
    made: list[dict[str, pd.DataFrame]] = []
    files = []
    for variant, plan, suffix in zip(request.variants, plans, request.suffixes(), strict=True):
        results = Results(plan, cache.load, cache.cpu_seconds, cache.machine)
        made.append(module.make_tables(variant.config, results))
        if "timing" not in made[-1]:
            made[-1]["timing"] = _timing(plan, cache)
        for name, content in getattr(module, "make_files", lambda *_: ())(variant.config, results):
            path = PurePosixPath(name)
            files.append(str(path.with_stem(path.stem + suffix)))
            write(folder.path / files[-1], content)
    schemas: dict[str, Any] = {
        name: save_run_table(
            folder.path / "tables" / f"{name}.csv", [t.get(name) for t in made], labels(request)
        )
        for name in dict.fromkeys(name for tables in made for name in tables)
    }
    units = with_needs(unit for plan in plans for unit in plan.units).values()
    cpu_seconds = round(sum(map(cache.cpu_seconds, units)), 1)
    manifest = folder.read_manifest() | {"tables": schemas, "files": files, "cpu_seconds": cpu_seconds}
    folder.write_manifest(manifest | {"checksums": checksums(folder.path, manifest)})
    derive(request, folder)
