"""DuckDB: a file on a volume. It admits one writing process, so the others queue here."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote
from zoneinfo import ZoneInfo

import duckdb

from headrace.plugins.errors import TaskError
from headrace.plugins.warehouse.base import BATCH_ROWS, PARAMETER, Rows, Table, Warehouse, number_parameters

if TYPE_CHECKING:
    import pyarrow as pa

# Left alone, DuckDB fills 80% of the memory with blocks that a load never reads again.
_BULK_SETTINGS = {"memory_limit": "250MB", "threads": "1", "preserve_insertion_order": "false"}


class DuckDB(Warehouse):
    name = "DuckDB"
    dialect = "duckdb"
    errors = (duckdb.Error,)
    memory_errors = (duckdb.OutOfMemoryException,)
    rebuilds_in_place = False

    def __init__(self, location: str, zone: ZoneInfo, *, read_only: bool, bulk: bool) -> None:
        file, _, options = location.partition("?")
        # Always from the root: a relative path would be in the container, and gone with it.
        path = Path("/", unquote(file).lstrip("/"))
        if not path.parent.is_dir() or path.is_dir():
            raise TaskError(
                f"{path} cannot be a DuckDB file: it must be a file in a folder that exists. "
                "Mount a volume there with pod.volumes and volumeMounts."
            )
        settings: dict[str, Any] = (_BULK_SETTINGS if bulk else {}) | dict(parse_qsl(options))
        self._connection = _open_in_turn(path, settings, read_only=read_only)
        self._connection.execute("SET TimeZone = $1", [zone.key])
        self._connection.execute("SET enable_progress_bar = false")
        self._connection.execute("SET python_enable_replacements = false")  # Else a variable here passes for a table.

    def execute(self, statement: str, values: Sequence[Any] = ()) -> None:
        self._connection.execute(number_parameters(statement, "$"), values or None)

    def select(self, query: str, values: Sequence[Any] = ()) -> Rows:
        self.execute(query, values)
        columns = [column[0] for column in self._connection.description]
        return Rows(columns, (row for rows in iter(lambda: self._connection.fetchmany(BATCH_ROWS), []) for row in rows))

    def batches(self, query: str, values: Sequence[Any] = ()) -> "pa.RecordBatchReader":
        relation = self._connection.sql(number_parameters(query, "$"), params=values or None)
        if relation is None:
            raise TaskError("The last statement gives no rows. End the SQL with a SELECT.")
        return relation.to_arrow_reader(BATCH_ROWS)

    def create_from(self, table: Table, batches: "pa.RecordBatchReader") -> None:
        import pyarrow as pa

        # DuckDB would wrap a reader's error in its own, traceback and all.
        failures: list[Exception] = []

        def until_failure() -> Iterator[pa.RecordBatch]:
            try:
                yield from batches
            except Exception as error:
                failures.append(error)

        self._connection.register(
            "_headrace_batches", pa.RecordBatchReader.from_batches(batches.schema, until_failure())
        )
        self.execute(f"CREATE TABLE {self.table(table)} AS SELECT * FROM _headrace_batches")
        self._connection.unregister("_headrace_batches")
        if failures:
            raise failures[0]

    def columns(self, table: Table) -> dict[str, str]:
        catalog, schema, name = (None, None, *table.parts)[-3:]
        query = f"""
            SELECT column_name, data_type FROM duckdb_columns()
            WHERE lower(database_name) = lower(coalesce({PARAMETER}, current_database()))
              AND lower(schema_name) = lower(coalesce({PARAMETER}, current_schema()))
              AND lower(table_name) = lower({PARAMETER})
            ORDER BY column_index"""
        return {row[0]: row[1] for row in self.select(query, [catalog, schema, name]).rows}

    def size(self, table: Table) -> int:
        """The blocks that hold the table: DuckDB accounts for nothing finer."""
        self.execute("CHECKPOINT")
        query = f"""
            SELECT count(DISTINCT block) * (
                SELECT block_size FROM pragma_database_size() WHERE database_name = current_database())
            FROM (SELECT unnest(list_append(additional_block_ids, block_id)) AS block
                  FROM pragma_storage_info({PARAMETER}))
            WHERE block >= 0"""
        return int(self.first(query, [self.table(table)])[0])

    def begin(self) -> None:
        self._connection.begin()

    def commit(self) -> None:
        self._connection.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()


def _open_in_turn(path: Path, settings: dict[str, Any], *, read_only: bool) -> duckdb.DuckDBPyConnection:
    """Waits for as long as the file is in use; the step's timeout is the limit."""
    waiting = False
    while True:
        try:
            return duckdb.connect(path, read_only=read_only, config=settings)
        except duckdb.Error as error:
            if "Conflicting lock" not in str(error) and "Resource temporarily unavailable" not in str(error):
                raise TaskError(f"Cannot open the DuckDB file {path}: {error}") from error
        if not waiting:
            print(f"Waiting for {path}, which another process has open.")
            waiting = True
        time.sleep(0.1)
