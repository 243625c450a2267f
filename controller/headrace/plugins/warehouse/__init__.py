"""The driver layer: one interface over DuckDB, PostgreSQL and whatever SQLAlchemy reaches, chosen by a URL."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from headrace.plugins.errors import TaskError
from headrace.plugins.step import Step
from headrace.plugins.warehouse.base import Table, Warehouse

__all__ = ["Table", "Warehouse", "connect"]

_EXAMPLES = "postgresql://user:password@host/database or duckdb:///warehouse/shop.duckdb"


@contextmanager
def connect(
    step: Step, key: str = "WAREHOUSE_URL", *, read_only: bool = False, bulk: bool = False
) -> Iterator[Warehouse]:
    """Open the database whose URL is in the setting `key`. `bulk` keeps an embedded engine's memory small."""
    url = step.require(key, f"a database URL from a Secret, such as {_EXAMPLES}")
    scheme, is_url, rest = url.partition("://")
    if not is_url:
        raise TaskError(f"{key} is not a URL. Write it like {_EXAMPLES}.")
    warehouse: Warehouse
    if scheme == "duckdb":
        from headrace.plugins.warehouse.duck import DuckDB

        warehouse = DuckDB(rest, step.zone, read_only=read_only, bulk=bulk)
    elif scheme.partition("+")[0] in ("postgres", "postgresql"):
        from headrace.plugins.warehouse.postgres import Postgres

        warehouse = Postgres(rest, step.zone, read_only=read_only)
    else:
        from headrace.plugins.warehouse.generic import Generic

        warehouse = Generic(url, step.zone)
    with closing(warehouse):
        try:
            yield warehouse
        except warehouse.errors as error:
            raise warehouse.failure(error) from error
