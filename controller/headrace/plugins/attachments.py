"""Rows as a file that someone opens in a spreadsheet, where text must stay text and never become a formula."""

import csv
import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import xlsxwriter

from headrace.plugins.errors import TaskError
from headrace.plugins.report import plain, to_json
from headrace.plugins.warehouse.base import Rows

_DIGITS = 15  # A spreadsheet turns further digits into zeros.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Form(NamedTuple):
    write: Callable[[Path, Rows, ZoneInfo], int]
    maintype: str
    subtype: str


def form_of(name: str) -> Form:
    if name.lower().endswith(".xlsx"):
        return Form(_write_xlsx, "application", "vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    if name.lower().endswith(".csv"):
        return Form(_write_csv, "text", "csv")
    raise TaskError(f"ATTACHMENT_NAME is {name!r}. End it in .xlsx or .csv.")


def at_most(limit: int, rows: Rows) -> Rows:
    def counted() -> Iterator[Sequence[Any]]:
        for count, row in enumerate(rows.rows, 1):
            if count > limit:
                raise TaskError(f"The query gives more than {limit:,} rows. Narrow it, or raise MAX_ROWS.")
            yield row

    return Rows(rows.columns, counted())


def _text(value: Any) -> str:
    simple = plain(value)
    return simple if isinstance(simple, str) else to_json(simple)


def _write_xlsx(path: Path, rows: Rows, zone: ZoneInfo) -> int:
    count = 0
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        bold, day = book.add_format({"bold": True}), book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(rows.columns):
            sheet.set_column(column, column, max(len(name) + 2, 19))
            sheet.write_string(0, column, name, bold)

        def write(row: int, column: int, value: Any) -> Any:
            if isinstance(value, bool):
                return sheet.write_boolean(row, column, value)
            if isinstance(value, int | float | Decimal) and _fits_a_cell(value):
                return sheet.write_number(row, column, float(value))
            if isinstance(value, datetime) and value.year > 1900:
                local = value.astimezone(zone).replace(tzinfo=None) if value.tzinfo else value
                return sheet.write_datetime(row, column, local, moment)
            if isinstance(value, date) and value.year > 1900:
                return sheet.write_datetime(row, column, value, day)
            return sheet.write_string(row, column, _text(value))

        for count, values in enumerate(rows.rows, 1):
            for column, value in enumerate(values):
                if value is not None and write(count, column, value):
                    raise TaskError(
                        f"Row {count:,} of {rows.columns[column]} does not fit a sheet, which has 1,048,576 rows and "
                        "32,767 characters to a cell. End ATTACHMENT_NAME in .csv."
                    )
    return count


def _fits_a_cell(number: int | float | Decimal) -> bool:
    return math.isfinite(number) and (isinstance(number, float) or abs(number) < 10**_DIGITS)


def _write_csv(path: Path, rows: Rows, _zone: ZoneInfo) -> int:
    def cell(value: Any) -> str:
        text = "" if value is None else _text(value)
        return "'" + text if isinstance(value, str) and text.lstrip(" ").startswith(_FORMULA_STARTS) else text

    count = 0
    # Excel needs the byte-order mark to see UTF-8; quotes keep a cell whole where the separator is a semicolon.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(map(cell, rows.columns))
        for values in rows.rows:
            writer.writerow(map(cell, values))
            count += 1
    return count
