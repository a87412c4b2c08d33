"""The keys that settle how a table file is read, for every experiment that takes one."""

from typing import Annotated

from pydantic import Field

from bnnexp.data.table.options import MAX_ROWS, Decimal, Options, Separator
from bnnexp.runner.settings import Group, Text


class TableKeys(Group):
    """The base of a group that names a file. Each key is null unless the file is ambiguous."""

    header: bool | None = Field(
        default=None, description="whether the first row names the columns; null detects it"
    )
    skip: int | None = Field(
        default=None, ge=0, le=MAX_ROWS, description="lines above the table; null detects them"
    )
    footer: int | None = Field(
        default=None, ge=0, le=MAX_ROWS, description="filled lines below the table; null detects them"
    )
    row_names: bool | None = Field(
        default=None, description="whether a header one name short lacks the first name (true) or the last"
    )
    separator: Separator | None = Field(
        default=None, description="comma, semicolon, tab, bar or space; null detects it"
    )
    decimal: Decimal | None = Field(
        default=None, description="the decimal mark, point or comma; null detects it"
    )
    encoding: Annotated[str | None, Text] = Field(
        default=None, description="such as cp1250 or shift_jis; null detects it"
    )
    sheet: Annotated[str | None, Text] = Field(
        default=None, description="a workbook's sheet, by name or number from 1"
    )

    def options(self, group: str) -> Options:
        """For `read_table`; `group` is this group's name in the config."""
        return Options(group, **{key: getattr(self, key) for key in TableKeys.model_fields})
