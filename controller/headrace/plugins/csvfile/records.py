"""Finds the table in a CSV file (separator, header, end) and reads it as text.

The reader is the standard library's, in strict mode: faster ones take the rest of a file as one cell when a quote
is left open, and cannot say on which line a value is.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from headrace.plugins.errors import TaskError
from headrace.plugins.step import Step
from headrace.plugins.storage import File

_DELIMITERS = ",;\t|"
_HEAD_LINES = 200
_CHUNK_CELLS = 100_000
_LONGEST_CELL = 16 << 20
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)

Record = tuple[int, list[str]]  # its first line, and its cells


def column_name(heading: str) -> str:
    """`Order ID` is `order_id`, which SQL can name without quotes."""
    text = unicodedata.normalize("NFC", heading).strip().lower()
    return re.sub(r"[\s-]+", "_", text)


@dataclass
class Chunk:
    """Trimmed text, with null for an empty cell."""

    file: File
    lines: list[int]
    columns: dict[str, pa.Array]

    def describe(self, name: str, row: int) -> str:
        return f"{self.file.name}, line {self.lines[row]}: {name} is {self.columns[name][row].as_py()[:60]!r}"


class Sheet:
    def __init__(self, step: Step, file: File, expected: set[str]) -> None:
        self.file = file
        self._encoding = _encoding(step)
        self._skip = step.count("SKIP_ROWS", 0)
        self._footer = step.count("SKIP_FOOTER", 0)
        self._is_footer_known = bool(step.get("SKIP_FOOTER"))
        self._nulls = pa.array(["", *step.names("NULL_VALUES")])
        csv.field_size_limit(_LONGEST_CELL)
        with self._open() as lines:
            head = list(islice(lines, _HEAD_LINES))
        chosen = step.env.get("DELIMITER", "")
        if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's way to name the separator
            chosen, head, self._skip = chosen or hint[1], head[1:], self._skip + 1
        self.delimiter = {"tab": "\t", r"\t": "\t"}.get(chosen.lower(), chosen) or self._find_delimiter(head)
        if len(self.delimiter) != 1:
            raise TaskError(f"DELIMITER is {self.delimiter!r}. Set it to one character, or to tab.")
        if headings := step.names("HEADER"):
            self._header: Record = (0, headings)
        else:
            self._header = self._find_header(expected, is_certain=bool(step.get("SKIP_ROWS")))
        self._names = [column_name(heading) for heading in self._header[1]]
        self.names = [name for name in self._names if name]
        if repeated := [name for name, times in Counter(self.names).items() if times > 1]:
            raise self._error(self._header[0], f"two columns are named {repeated[0]}", "Rename one, or set HEADER.")

    @contextmanager
    def _open(self) -> Iterator[Iterator[str]]:
        try:
            with io.TextIOWrapper(self.file.open(), self._encoding, newline="") as text:
                yield islice(text, self._skip, None)
        except UnicodeError as error:
            raise TaskError(
                f"{self.file.name} is not {self._encoding.removesuffix('-sig')} text. Save it as CSV in UTF-8, "
                "or set ENCODING, such as cp1252 or utf-16 for older exports from Excel."
            ) from error
        except OSError as error:
            raise TaskError(f"Cannot read {self.file.name}: {error}") from error

    def _records(self) -> Iterator[Record]:
        with self._open() as lines:
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ", strict=True)
            line = self._skip + 1
            try:
                for cells in reader:
                    yield line, cells
                    line = self._skip + reader.line_num + 1
            except csv.Error as error:
                way_out = 'Close the quote, and write a quote inside a value as "".'
                raise self._error(line, f"a quoted value does not end properly ({error})", way_out) from error

    def _error(self, line: int, problem: str, way_out: str) -> TaskError:
        return TaskError(f"{self.file.name}, line {line}: {problem}. {way_out}" if line else f"HEADER: {problem}.")

    def _find_delimiter(self, head: list[str]) -> str:
        """The one that splits the most lines into the same number of cells."""
        scores = {}
        for delimiter in _DELIMITERS:
            widths: Counter[int] = Counter()
            with suppress(csv.Error):
                widths.update(len(cells) for cells in csv.reader(head, delimiter=delimiter, skipinitialspace=True))
            several = [lines for width, lines in widths.items() if width > 1]
            # A separator that only some values hold belongs to the text of a file with one column.
            if several and (delimiter == "," or sum(several) >= widths[1]):
                scores[delimiter] = max(several)
        best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
        if len(best) > 1:
            raise TaskError(f"{self.file.name} could be separated by {' or '.join(map(repr, best))}. Set DELIMITER.")
        return best[0] if best else ","

    def _find_header(self, expected: set[str], *, is_certain: bool) -> Record:
        head = list(islice(self._records(), _HEAD_LINES))
        filled = [sum(1 for cell in cells if cell.strip()) for _, cells in head]
        used = [index for index, count in enumerate(filled) if count]
        if not used:
            raise TaskError(f"{self.file.name} is empty: it has not even a header. Check the export that made it.")
        if is_certain:
            return head[used[0]]
        for index in used:
            if len(expected) > 1 and expected <= set(map(column_name, head[index][1])):
                return head[index]
        header = head[_after_title(filled, used)]
        if values := [cell for cell in header[1] if _VALUE.fullmatch(cell.strip())]:
            raise self._error(
                header[0],
                f"this should be the header, but {values[0]!r} looks like a value",
                "Set SKIP_ROWS to the number of lines above the header (0 if this is it), or HEADER if there is none.",
            )
        return header

    def _rows(self) -> Iterator[Record]:
        header_line, headings = self._header
        width = len(headings)
        held: deque[Record] = deque()
        last = None
        for record in self._records():
            line, cells = record
            if line <= header_line or not (cells and (cells[0].strip() or "".join(cells).strip())):
                continue
            if self._footer:
                held.append(record)
                if len(held) <= self._footer:
                    continue
                line, cells = record = held.popleft()
            if len(cells) != width:
                record = line, self._fit(line, cells)
            elif cells == headings:
                raise self._error(line, "the header comes again", "Remove it, or load the parts as separate files.")
            yield (last := record)
        if last and not self._is_footer_known and _TOTAL.fullmatch(next(filter(None, map(str.strip, last[1])))):
            raise self._error(
                last[0], "this looks like a row of totals", "Set SKIP_FOOTER to 1, or to 0 if it is data."
            )

    def _fit(self, line: int, cells: list[str]) -> list[str]:
        """Only a separator at the end of a line, on either side, may make a row differ from the header."""
        width = len(self._names)
        if any(self._names[len(cells) :]) or "".join(cells[width:]).strip():
            raise self._error(
                line,
                f"there are {len(cells)} cells, but the header (line {self._header[0]}) has {width}",
                f"Quote values that hold {self.delimiter!r}; if the header or the separator is wrong, set SKIP_ROWS or "
                "DELIMITER; for lines below the data, set SKIP_FOOTER.",
            )
        return (cells + [""] * width)[:width]

    def chunks(self) -> Iterator[Chunk]:
        rows = self._rows()
        while records := list(islice(rows, max(_CHUNK_CELLS // len(self._names), 1))):
            lines = [line for line, _ in records]
            columns = {}
            for index, (name, cells) in enumerate(
                zip(self._names, zip(*(row for _, row in records), strict=True), strict=True)
            ):
                text = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
                values = pc.if_else(pc.is_in(text, self._nulls), None, text)
                if name:
                    columns[name] = values
                elif values.null_count < len(values):
                    raise self._error(
                        lines[pc.index(values.is_valid(), True).as_py()],
                        f"column {index + 1} has a value, but no name in the header (line {self._header[0]})",
                        "Name it, set SKIP_ROWS if the header is further down, or give all names in HEADER.",
                    )
            yield Chunk(self.file, lines, columns)


def _after_title(filled: list[int], used: list[int]) -> int:
    """The header's place, given how many cells each line fills.

    A title is lines of one cell above a header of three or more, or lines of up to two cells with an empty line
    between them and a wider header. Anything less clear stays the header, and is refused further on if it is not.
    """
    for index in used:
        above = max(filled[:index], default=0)
        if above > 2:
            break
        if above and filled[index] > above and (filled[index - 1] == 0 or (above == 1 and filled[index] > 2)):
            return index
    return used[0]


def _encoding(step: Step) -> str:
    try:
        name = codecs.lookup(step.get("ENCODING", "utf-8")).name
    except LookupError as error:
        raise TaskError(
            f"ENCODING is {step.get('ENCODING')!r}. Set it to one such as utf-8, cp1252 or utf-16."
        ) from error
    return "utf-8-sig" if name == "utf-8" else name
