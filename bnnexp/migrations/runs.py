"""Run folders of older formats, as the experiments read them today.

An experiment whose tables have changed has a module of its own name here, and nothing else registers it. Its
`LAST_FORMAT` is the newest format that needs a change. Its `migrate(version, tables)` takes the stored format
and one variant's tables, and gives a `Migrated`.

Two releases wrote format 1. A folder of the first lacks some tables and columns, which is how it is known.
"""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

WITHDRAWN = "Over the whole posterior, depth makes mean-field cheaper"


def migrated(manifest: Mapping[str, Any], tables: Tables) -> Migrated:
    """One variant's tables."""
    version, name = manifest["format_version"], f"{__package__}.{manifest['experiment']}"
    if find_spec(name) and version <= (module := import_module(name)).LAST_FORMAT:
        return module.migrate(version, tables)
    return Migrated(tables)


def migrated_section(section: dict[str, Any]) -> dict[str, Any]:
    """Of a report.json that has not been redrawn. The first release recorded no claim's source."""
    notice = "The headline of this run has been withdrawn. Redraw it with bnnexp report to see why."
    answers = section.get("answers", section["findings"][:1])
    return section | {
        "answers": [notice if text.startswith(WITHDRAWN) else text for text in answers],
        "claims": [{"source": "", "published": "", **claim} for claim in section["claims"]],
        "figures": [{"claims": [], **figure} for figure in section["figures"]],
    }
