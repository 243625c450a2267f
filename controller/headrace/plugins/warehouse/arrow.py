"""Arrow is the form in which batches move between files and databases; these are the conversions at its edges."""

import decimal
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.csv
from sqlglot import exp

from headrace.plugins.errors import TaskError
from headrace.plugins.report import plain, to_json
from headrace.plugins.warehouse.base import BATCH_ROWS

if TYPE_CHECKING:
    import psycopg
    import sqlalchemy

# Arrow has no decimal without a scale; this leaves 20 digits before the point.
_ANY_DECIMAL = pa.decimal128(38, 18)
_WIDE = decimal.Context(prec=200)
_FROM_POSTGRES = {
    16: pa.bool_(),
    17: pa.binary(),
    20: pa.int64(),
    21: pa.int16(),
    23: pa.int32(),
    700: pa.float32(),
    701: pa.float64(),
    1082: pa.date32(),
    1083: pa.time64("us"),
    1114: pa.timestamp("us"),
    1184: pa.timestamp("us", "UTC"),
    1186: pa.duration("us"),
}
_POSTGRES_NUMERIC = 1700
_SQL_TYPES: list[tuple[Callable[[pa.DataType], bool], str]] = [
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_uint64, "decimal(20, 0)"),
    (pa.types.is_int32, "int"),
    (pa.types.is_integer, "bigint"),
    (pa.types.is_floating, "double"),
    (pa.types.is_date, "date"),
    (pa.types.is_time, "time"),
    (pa.types.is_duration, "interval"),
    (lambda kind: pa.types.is_timestamp(kind) and kind.tz is not None, "timestamptz"),
    (pa.types.is_timestamp, "timestamp"),
    (pa.types.is_nested, "json"),
    (lambda kind: _is_bytes(kind), "blob"),
    (lambda kind: _is_text(kind) or pa.types.is_null(kind) or isinstance(kind, pa.BaseExtensionType), "text"),
]


def _is_bytes(kind: pa.DataType) -> bool:
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind))


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def from_postgres(column: "psycopg.Column") -> pa.DataType:
    if column.type_code != _POSTGRES_NUMERIC:
        return _FROM_POSTGRES.get(column.type_code, pa.string())
    precision, scale = column.precision or 0, column.scale or 0
    return pa.decimal128(precision, scale) if 0 < precision <= 38 and 0 <= scale <= precision else _ANY_DECIMAL


def to_sql(field: pa.Field, dialect: str) -> str:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if pa.types.is_decimal(kind):
        return exp.DataType.build(f"decimal({kind.precision}, {kind.scale})").sql(dialect)
    for fits, name in _SQL_TYPES:
        if fits(kind):
            return exp.DataType.build(name, dialect="duckdb").sql(dialect)
    raise TaskError(f"The column {field.name} has the type {kind}, which cannot be loaded. Cast it in the source.")


def to_sqlalchemy(kind: pa.DataType) -> "sqlalchemy.types.TypeEngine[Any] | None":
    """The types whose values some drivers cannot bind unaided."""
    import sqlalchemy as sa

    if pa.types.is_decimal(kind):
        return sa.Numeric(kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return sa.DateTime(timezone=kind.tz is not None)
    return sa.Date() if pa.types.is_date(kind) else sa.Time() if pa.types.is_time(kind) else None


def from_rows(fields: list[tuple[str, pa.DataType | None]], rows: Iterator[Sequence[Any]]) -> pa.RecordBatchReader:
    """Batches from a driver's rows. A column without a type takes that of its first values."""
    chunks = iter(lambda: list(islice(rows, BATCH_ROWS)), [])
    head = next(chunks, [])
    schema = pa.schema(
        (name, kind or _type_of([row[index] for row in head])) for index, (name, kind) in enumerate(fields)
    )

    def batch(chunk: list[Sequence[Any]]) -> pa.RecordBatch:
        return pa.record_batch(list(map(_to_array, zip(*chunk, strict=True), schema)), schema=schema)

    return pa.RecordBatchReader.from_batches(schema, map(batch, chain([head] if head else [], chunks)))


def _type_of(values: list[Any]) -> pa.DataType:
    try:
        kind = pa.array(values).type
    except pa.ArrowException:
        return pa.string()
    if pa.types.is_decimal(kind):
        return _ANY_DECIMAL
    return pa.string() if pa.types.is_null(kind) or pa.types.is_nested(kind) else kind


def _to_array(values: Sequence[Any], field: pa.Field) -> pa.Array:
    try:
        if pa.types.is_string(field.type):
            values = [_to_text(value) for value in values]
        elif field.type == _ANY_DECIMAL:
            place = decimal.Decimal(1).scaleb(-_ANY_DECIMAL.scale)
            values = [None if value is None else _WIDE.quantize(value, place) for value in values]
        elif pa.types.is_integer(field.type):  # Built as integers, 1.5 would silently become 1.
            return pa.array(values).cast(field.type)
        return pa.array(values, field.type)
    except (pa.ArrowException, TypeError, ArithmeticError) as error:
        raise TaskError(
            f"The column {field.name} has a value that is not a {field.type} ({error}). Cast it in the query."
        ) from error


def _to_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    simple = plain(value)
    return simple if isinstance(simple, str) else to_json(simple)


def flatten(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch with lists and structs as JSON text, for a place that has neither."""
    return pa.record_batch([_flatten(column) for column in batch.columns], names=batch.schema.names)


def _flatten(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        return pa.array(map(_to_text, column.to_pylist()), pa.string())
    return column.cast(pa.string()) if pa.types.is_string_view(column.type) else column


def to_postgres_csv(batch: pa.RecordBatch) -> memoryview:
    """Arrow quotes every string and leaves a null empty, which is just how COPY tells them apart."""
    columns = [_for_postgres(column) for column in flatten(batch).columns]
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.record_batch(columns, names=batch.schema.names), sink, options)
    return memoryview(sink.getvalue())


def _for_postgres(column: pa.Array) -> pa.Array:
    if _is_bytes(column.type):
        return pa.array([None if value is None else "\\x" + value.hex() for value in column.to_pylist()], pa.string())
    if pa.types.is_duration(column.type):
        micros = column.cast(pa.duration("us")).cast(pa.int64()).to_pylist()
        return pa.array([None if value is None else f"{value} microseconds" for value in micros], pa.string())
    if pa.types.is_float32(column.type):
        return column.cast(pa.float64())
    return column
