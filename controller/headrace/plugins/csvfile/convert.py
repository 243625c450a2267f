"""Turns a column of text into its type. A value that does not fit exactly is an error, never a null or a guess."""

import re
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from headrace.plugins.csvfile.records import Chunk
from headrace.plugins.errors import TaskError
from headrace.plugins.step import Step

TYPES = {
    "text": pa.string(),
    "integer": pa.int64(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
_ALIASES = {
    "string": "text",
    "varchar": "text",
    "int": "integer",
    "bigint": "integer",
    "float": "double",
    "bool": "boolean",
}

SPACES = " \u00a0\u202f'\u2019"  # between thousands, whatever the decimal mark
ISO_DATE = r"\d{4}[-/]\d\d[-/]\d\d"
ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
OFFSET = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"


def number(mark: str, whole: str = r"\d+") -> str:
    """The pattern of a number with this decimal mark."""
    grouped = rf"[1-9]\d{{0,2}}([{',' if mark == '.' else '.'}{SPACES}]\d{{3}})+"
    return rf"[-+\x{{2212}}]?(({whole}|{grouped})([{mark}]\d+)?|[{mark}]\d+)([eE][-+]?\d{{1,3}})?"


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


@dataclass(frozen=True)
class Column:
    name: str
    kind: pa.DataType
    decimal_mark: str = "."


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def can_make(kind: pa.DataType) -> bool:
    return is_numeric(kind) or pa.types.is_timestamp(kind) or kind in TYPES.values()


def declared_types(step: Step) -> dict[str, pa.DataType]:
    declared = {}
    for entry in filter(str.strip, re.split(r"\n|,(?![^(]*\))", step.get("COLUMNS"))):
        name, _, written = (part.strip() for part in entry.rpartition(":"))
        kind = TYPES.get(_ALIASES.get(written.lower(), written.lower()))
        exact = re.fullmatch(r"(?:decimal|numeric) ?\( ?(\d+), ?(\d+) ?\)", written.lower())
        if exact and int(exact[2]) <= int(exact[1]) and 1 <= int(exact[1]) <= 38:
            kind = pa.decimal128(int(exact[1]), int(exact[2]))
        if not name or kind is None:
            raise TaskError(
                f"COLUMNS has {entry.strip()!r}. Write each column as name: type, "
                f"where the type is {', '.join(TYPES)} or decimal(12, 2)."
            )
        declared[name] = kind
    return declared


def typed(step: Step, column: Column, chunk: Chunk) -> pa.Array:
    values = chunk.columns[column.name]
    try:
        return _convert(step, column, values)
    except ValueError:  # Arrow's errors too
        raise TaskError(
            f"{chunk.describe(column.name, _first_misfit(step, column, values))}, {_advice(column)}"
        ) from None


def _first_misfit(step: Step, column: Column, values: pa.Array) -> int:
    low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _convert(step, column, values[low:middle])
            low = middle
        except ValueError:
            high = middle
    return low


def _advice(column: Column) -> str:
    kind = column.kind
    if pa.types.is_decimal(kind):
        name = f"decimal({kind.precision}, {kind.scale})"
    elif pa.types.is_timestamp(kind):
        name = "timestamptz" if kind.tz else "timestamp"
    else:
        name = next((name for name, other in TYPES.items() if other == kind), str(kind))
    setting = ""
    if is_numeric(kind):
        setting = f"set DECIMAL_MARK if it is not {column.decimal_mark!r}, "
    elif pa.types.is_temporal(kind):
        setting = (
            "set DATE_FORMAT, such as %d.%m.%Y, "
            if name == "date"
            else "set TIMESTAMP_FORMAT, such as %d.%m.%Y %H:%M, "
        )
    if name == "timestamptz":
        setting += "add the offset if the clocks changed then, "
    return f"which does not fit the type {name}. Correct it, {setting}list it in NULL_VALUES, or change COLUMNS."


def _convert(step: Step, column: Column, values: pa.Array) -> pa.Array:
    kind = column.kind
    if is_numeric(kind):
        return _to_number(values, column)
    if pa.types.is_date(kind):
        return _to_iso(values, step.get("DATE_FORMAT"), date_only=True).cast(kind)
    if pa.types.is_timestamp(kind):
        text = _to_iso(values, step.get("TIMESTAMP_FORMAT"), date_only=False)
        if kind.tz is None:
            return text.cast(kind)
        has_offset = pc.match_substring_regex(text, f"{ISO_TIME}{OFFSET}$")
        local = pc.if_else(has_offset, None, text).cast(pa.timestamp(kind.unit))
        zoned = pc.if_else(has_offset, text, None).cast(kind)
        return zoned if local.null_count == len(local) else pc.coalesce(zoned, _in_zone(local, step).cast(kind))
    if pa.types.is_boolean(kind):
        lower = pc.utf8_lower(values)
        return pc.replace_substring_regex(
            pc.replace_substring_regex(lower, "^(t|y|yes)$", "1"), "^(f|n|no)$", "0"
        ).cast(kind)
    return values


def _in_zone(local: pa.Array, step: Step) -> pa.Array:
    # In Python, since Arrow looks for zones only in the system's database, which a slim image lacks.
    zone = step.zone
    if zone.key == "UTC":
        return local
    moments = [moment and moment.replace(tzinfo=zone) for moment in local.to_pylist()]
    if any(moment and moment.utcoffset() != moment.replace(fold=1).utcoffset() for moment in moments):
        raise ValueError("the clocks changed")
    return pa.array(moments, TYPES["timestamptz"])


def _to_number(values: pa.Array, column: Column) -> pa.Array:
    plain = r"-?\d+" if pa.types.is_integer(column.kind) or column.decimal_mark == "," else r"-?\d+(\.\d+)?"
    if pc.all(matches(values, plain), min_count=0).as_py():
        return values.cast(column.kind)
    if not pc.all(matches(values, number(column.decimal_mark))).as_py():
        raise ValueError("not a number")
    thousands = "," if column.decimal_mark == "." else "."
    text = pc.replace_substring_regex(values, rf"^\+|[{thousands}{SPACES}]", "")
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "\u2212", "-")
    # By way of a decimal, which takes 12.0 and 1.2e3 but refuses 12.5.
    return (text.cast(pa.decimal128(38, 0)) if pa.types.is_integer(column.kind) else text).cast(column.kind)


def _to_iso(values: pa.Array, form: str, *, date_only: bool) -> pa.Array:
    if form:
        coded = values.dictionary_encode()
        spelled = [_reformat(text, form, date_only=date_only) for text in coded.dictionary.to_pylist()]
        values = pa.array(spelled, pa.string()).take(coded.indices)
    if pc.any(pc.match_substring_regex(values, r"/|\.\d{7}|UTC| [Z+-]")).as_py():
        for pattern, replacement in (("/", "-"), (r"(\.\d{6})\d+", r"\1"), ("UTC", "Z"), (" ([Z+-])", r"\1")):
            values = pc.replace_substring_regex(values, pattern, replacement)
    return values


def _reformat(text: str, form: str, *, date_only: bool) -> str:
    try:
        moment = datetime.strptime(text, form)  # noqa: DTZ007 - not Arrow's, which takes 31 February for 3 March
    except ValueError:
        return text  # It may be ISO 8601 already.
    return (moment.date() if date_only else moment).isoformat()
