"""Decides each column's type and decimal mark from the shapes of all its values, and stops where they leave doubt."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from headrace.plugins.csvfile.convert import (
    ISO_DATE,
    ISO_TIME,
    OFFSET,
    SPACES,
    TYPES,
    Column,
    is_numeric,
    matches,
    number,
)
from headrace.plugins.csvfile.records import Chunk, Sheet
from headrace.plugins.errors import TaskError
from headrace.plugins.step import Step

_WHOLE = r"0|[1-9]\d{0,17}"
_MONTH = r"[A-Za-z\x{c0}-\x{52f}]{3,9}"  # Not \pL, which takes longer to compile than a chunk to match.
_LOCAL_DATE = (
    r"(\d\d?[./-]\d\d?[./-]\d{4}|\d\d?[/-]\d\d?[/-]\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?\.?[ -]{_MONTH}\.?[ -]\d\d(\d\d)?|{_MONTH}\.? \d\d?, \d{{4}})"
)
# A value has the first shape that it matches.
_SHAPES = {
    "integer": rf"[-\x{{2212}}]?({_WHOLE})",
    "code": r"\+?\d+",  # 01067, +4930123 or too long: digits that are not an amount
    "date": ISO_DATE,
    "timestamp": ISO_DATE + ISO_TIME,
    "timestamptz": ISO_DATE + ISO_TIME + OFFSET,
    "either point": r"[-+]?[1-9]\d{0,2}(\.\d{3})+",
    "either comma": r"[-+]?[1-9]\d{0,2},\d{3}",
    "spaced": rf"[-+]?[1-9]\d{{0,2}}([{SPACES}]\d{{3}})+",
    "point": number(".", _WHOLE),
    "comma": number(",", _WHOLE),
    "boolean": "(?i:true|false)",
    "local date": _LOCAL_DATE,
    "local timestamp": _LOCAL_DATE + r",? \d\d?:\d\d.*",
}
_ANY_SHAPE = "|".join(_SHAPES.values())
_FAMILIES = {
    "numbers": {"integer", "either point", "either comma", "spaced", "point", "comma"},
    "dates": {"date", "timestamp", "timestamptz", "local date", "local timestamp"},
    "true or false": {"boolean"},
}


@dataclass
class _Seen:
    """How often a column has each shape, and where it first does."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, chunk: Chunk) -> None:
        values = chunk.columns[self.name]
        rows = pc.indices_nonzero(values.is_valid())
        values = values.drop_null()
        for shape, pattern in {"text": _ANY_SHAPE, **_SHAPES}.items():
            if not len(values):
                break
            found = pc.invert(matches(values, pattern)) if shape == "text" else matches(values, pattern)
            if found.true_count:
                self.counts[shape] += found.true_count
                self.examples.setdefault(shape, chunk.describe(self.name, rows.filter(found)[0].as_py()))
                values, rows = values.filter(pc.invert(found)), rows.filter(pc.invert(found))


def plan(step: Step, sheets: list[Sheet], known: dict[str, pa.DataType]) -> list[Column]:
    mark = step.choice("DECIMAL_MARK", ".", ",") if step.get("DECIMAL_MARK") else ""
    names = sheets[0].names
    seen = {name: _Seen(name) for name in names if name not in known or (is_numeric(known[name]) and not mark)}
    for sheet in sheets if seen else ():
        for chunk in sheet.chunks():
            for column in seen.values():
                column.add(chunk)
    delimiters = {sheet.delimiter for sheet in sheets}
    columns = []
    for name in names:
        kind = known[name] if name in known else _type(seen[name])
        if not is_numeric(kind):
            columns.append(Column(name, kind))
            continue
        own_mark = mark or _decimal_mark(seen[name], delimiters)
        if name not in known and not _has_fractions(seen[name], own_mark):
            kind = TYPES["integer"]
        columns.append(Column(name, kind, own_mark))
    return columns


def _type(seen: _Seen) -> pa.DataType:
    shapes = set(seen.counts)
    if not shapes or "code" in shapes:
        return TYPES["text"]
    for family, members in _FAMILIES.items():
        if 2 * sum(seen.counts[shape] for shape in members) < seen.counts.total():
            continue
        if strays := [example for shape, example in seen.examples.items() if shape not in members]:
            raise TaskError(
                f"{strays[0]}, though most of that column is {family}. Correct it, list it in NULL_VALUES, "
                f'or set COLUMNS to "{seen.name}: text".'
            )
        if family == "dates":
            has_time = shapes & {"timestamp", "local timestamp"}
            return TYPES["timestamptz" if "timestamptz" in shapes else "timestamp" if has_time else "date"]
        return TYPES["double" if family == "numbers" else "boolean"]
    return TYPES["text"]


def _decimal_mark(seen: _Seen, delimiters: set[str]) -> str:
    shapes, is_comma_separated = set(seen.counts), delimiters == {","}
    if "point" in shapes:
        return "."
    if "comma" in shapes and "," not in delimiters:
        return ","
    # Where commas separate the cells, 1.234 is a fraction; but "1,5" may be a list.
    doubts = ["comma", "either comma"] + ([] if is_comma_separated else ["either point"])
    for shape in doubts:
        if shape in shapes:
            raise TaskError(
                f"{seen.examples[shape]}, which can be read in more than one way. "
                f'Set DECIMAL_MARK to "." or ",", or COLUMNS to "{seen.name}: text".'
            )
    return "."


def _has_fractions(seen: _Seen, mark: str) -> bool:
    return bool(set(seen.counts) & {"point", "comma", "either point" if mark == "." else "either comma"})
