"""Run folders of older formats, as the experiments read them today.

An experiment whose tables have changed has a module of its own name here, with `migrate(version, tables)`. It
takes the stored format and one variant's tables, and gives a `Migrated`. Nothing else registers it.

Two releases wrote format 1. A folder of the first lacks some tables and columns, which is how it is known.
"""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.folder import FORMAT_VERSION
from bnnexp.runner.tables import Tables

WITHDRAWN = "Over the whole posterior, depth makes mean-field cheaper"


def migrated(manifest: Mapping[str, Any], tables: Tables) -> Migrated:
    """One variant's tables."""
    version, module = manifest["format_version"], f"{__package__}.{manifest['experiment']}"
    if version == FORMAT_VERSION or not find_spec(module):
        return Migrated(tables)
    return import_module(module).migrate(version, tables)


def migrated_section(section: dict[str, Any]) -> dict[str, Any]:
    """Of a report.json that has not been redrawn. The first release recorded no claim's source."""
    notice = "The headline of this run has been withdrawn. Redraw it with bnnexp report to see why."
    answers = section.get("answers", section["findings"][:1])
    return section | {
        "answers": [notice if text.startswith(WITHDRAWN) else text for text in answers],
        "claims": [{"source": "", "published": "", **claim} for claim in section["claims"]],
        "figures": [{"claims": [], **figure} for figure in section["figures"]],
    }
