"""The load methods: which rows of a table a run's rows take the place of. Each makes a repeated run harmless."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from headrace.plugins.errors import TaskError
from headrace.plugins.report import plain
from headrace.plugins.step import Step
from headrace.plugins.warehouse.base import Table, Warehouse, find_column, time_column

NAMES = ("replace", "append", "merge", "overwrite")
_START, _END = "_window_start", "_window_end"


class OldRows(NamedTuple):
    """Two conditions on the destination. They are spelled apart since NOT does not turn NULL into true."""

    replaced: str
    kept: str

    @classmethod
    def where(cls, replaced: str) -> "OldRows":
        return cls(replaced, f"CASE WHEN {replaced} THEN 0 ELSE 1 END = 1")


@dataclass
class Method:
    """The method `overwrite`, and what the others start from."""

    step: Step
    name: str

    @property
    def rebuilds(self) -> bool:
        return self.step.is_full or self.name == "overwrite"

    def prepare(self, warehouse: Warehouse, stage: Table) -> None:
        """Check and complete the staged rows."""

    def old_rows(self, warehouse: Warehouse, table: Table, stage: Table) -> OldRows:
        return OldRows.where("1 = 1")

    def new_rows(self, warehouse: Warehouse, table: Table, stage: Table, values: dict[str, str]) -> str:
        """A query for the rows to insert, given the expression for each column."""
        columns = ", ".join(f"{value} AS {warehouse.quote(name)}" for name, value in values.items())
        return f"SELECT {columns} FROM {warehouse.table(stage)}"


def choose(step: Step, source: str = "") -> Method:
    """`source` is the rendered query or path, to see whether it reads only the window."""
    name = step.choice("LOAD_METHOD", *NAMES)
    if name == "append":
        return _Append(step, name)
    if name == "merge":
        step.require("MERGE_KEY", "the columns that identify a row, such as order_id")
        return _Merge(step, name)
    if name == "replace" and step.get("TIME_COLUMN"):
        return _Replace(step, name)
    if name == "replace" and not step.is_full and step.get("DSTART") and _names_window(step, source):
        raise TaskError(
            "The task reads only this run's window, yet without TIME_COLUMN its rows would replace the whole table. "
            "Set TIME_COLUMN to the column that places a row in a window, or LOAD_METHOD to overwrite if that is meant."
        )
    return Method(step, "overwrite")


def _names_window(step: Step, source: str) -> bool:
    """Whether the window's first day is in the text, as 2025-03-01, 20250301, 2025/03/01 or the like."""
    start = step.window.start
    return bool(re.search(rf"(?<!\d){start.year}\D{{0,7}}{start.month:02}\D{{0,5}}{start.day:02}", source))


class _Replace(Method):
    def prepare(self, warehouse: Warehouse, stage: Table) -> None:
        if self.step.is_full:
            return
        column = time_column(self.step.get("TIME_COLUMN"), warehouse.columns(stage)).name
        outside = self.old_rows(warehouse, stage, stage).kept
        query = f"SELECT count(*), min({warehouse.quote(column)}) FROM {warehouse.table(stage)} WHERE {outside}"
        count, example = warehouse.first(query)
        if count:
            raise TaskError(
                f"{count:,} rows have a {column} outside the window {self.step.window}, "
                f"such as {plain(example) or 'NULL'}, so a second run would repeat them. "
                "Filter by DSTART and DEND, give the Job a window that fits "
                "the column (whole days for a date), or use LOAD_METHOD merge."
            )

    def old_rows(self, warehouse: Warehouse, table: Table, stage: Table) -> OldRows:
        column = time_column(self.step.get("TIME_COLUMN"), warehouse.columns(table))
        return OldRows.where(warehouse.within(column, self.step.window))


class _Merge(Method):
    def _key(self, warehouse: Warehouse, stage: Table) -> list[str]:
        columns = warehouse.columns(stage)
        return [warehouse.quote(find_column(name, columns, "MERGE_KEY")) for name in self.step.names("MERGE_KEY")]

    def prepare(self, warehouse: Warehouse, stage: Table) -> None:
        key, source, name = self._key(warehouse, stage), warehouse.table(stage), self.step.get("MERGE_KEY")
        if count := warehouse.count(source, " OR ".join(f"{column} IS NULL" for column in key)):
            raise TaskError(f"{count:,} new rows have no value in MERGE_KEY ({name}). Filter them out, or fill it in.")
        columns = ", ".join(key)
        for row in list(
            warehouse.select(f"SELECT {columns} FROM {source} GROUP BY {columns} HAVING count(*) > 1 LIMIT 1").rows
        ):
            raise TaskError(
                f"Several new rows have the MERGE_KEY ({name}) {', '.join(str(plain(value)) for value in row)}. "
                "Keep one row for each key, or add a column to the key."
            )

    def old_rows(self, warehouse: Warehouse, table: Table, stage: Table) -> OldRows:
        old = warehouse.quote(table.name)
        same = " AND ".join(f"_staged.{column} = {old}.{column}" for column in self._key(warehouse, stage))
        exists = f"EXISTS (SELECT 1 FROM {warehouse.table(stage)} _staged WHERE {same})"
        return OldRows(exists, f"NOT {exists}")


class _Append(Method):
    """Stamps each row with its window, so that a second run of that window can take back the first one's rows."""

    def prepare(self, warehouse: Warehouse, stage: Table) -> None:
        source, window, present = warehouse.table(stage), self.step.window, warehouse.columns(stage)
        for column in (_START, _END):
            if column not in present:  # SELECT * from another appended table brings them along
                warehouse.execute(
                    f"ALTER TABLE {source} ADD COLUMN {warehouse.quote(column)} {warehouse.timestamp_type}"
                )
        start, end = warehouse.quote(_START), warehouse.quote(_END)
        since, until = warehouse.moment(window.start), warehouse.moment(window.end)
        warehouse.execute(f"UPDATE {source} SET {start} = {since}, {end} = {until} WHERE 1 = 1")

    def old_rows(self, warehouse: Warehouse, table: Table, stage: Table) -> OldRows:
        start, end, window = warehouse.quote(_START), warehouse.quote(_END), self.step.window
        inside = f"{start} >= {warehouse.moment(window.start)} AND {end} <= {warehouse.moment(window.end)}"
        # An empty window on the edge of this one is not part of it.
        return OldRows.where(inside if window.start == window.end else f"{inside} AND {start} < {end}")

    def new_rows(self, warehouse: Warehouse, table: Table, stage: Table, values: dict[str, str]) -> str:
        start, end, window = warehouse.quote(_START), warehouse.quote(_END), self.step.window
        since, until = warehouse.moment(window.start), warehouse.moment(window.end)
        straddling = f"{start} < {until} AND {end} > {since} AND ({start} < {since} OR {end} > {until})"
        if not warehouse.count(warehouse.table(table), straddling):
            return super().new_rows(warehouse, table, stage, values)
        # Part of this window came with another, such as a Full run's. Those rows stay, and are not added again.
        data = {name: value for name, value in values.items() if name not in (_START, _END)}
        present = f"SELECT {warehouse.column_list(data)} FROM {warehouse.table(table)} WHERE {straddling}"
        stamps = {_START: f"{since} AS {start}", _END: f"{until} AS {end}"}
        columns = ", ".join(stamps.get(name) or warehouse.quote(name) for name in values)
        return f"SELECT {columns} FROM ({super().new_rows(warehouse, table, stage, data)} EXCEPT ALL {present}) fresh"
