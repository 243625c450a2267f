"""What a pod tells the outside: its result, in the termination message, and a preview, in its log."""

import base64
import json
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from itertools import islice
from pathlib import Path
from typing import Any

from headrace.plugins import redact
from headrace.plugins.errors import TaskError

RESULT_BYTES = 4096  # Kubernetes keeps only the end of a longer message.
PREVIEW_ROWS = 100
_PREVIEW_BYTES = 200_000
_PREVIEW_CELL = 500


@dataclass
class Result:
    rows: int | None = None
    new_rows: int | None = None
    bytes: int | None = None
    outputs: dict[str, Any] = field(default_factory=dict)
    tests: list[dict[str, Any]] = field(default_factory=list)


def plain(value: Any) -> Any:
    """A database value as JSON. Decimals become text, which loses no digits."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return plain(value.tolist())
    return str(value)


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def encode(result: Result) -> bytes:
    """The result within Kubernetes' limit. Details of tests give way; outputs, which others read, never do."""
    fields = {"rows": result.rows, "newRows": result.new_rows, "bytes": result.bytes, "outputs": result.outputs or None}
    body = {key: redact.hide_within(plain(value)) for key, value in fields.items() if value is not None}
    for tests in _ever_shorter(result.tests):
        encoded = to_json(body | {"tests": tests} if tests else body).encode()
        if len(encoded) <= RESULT_BYTES:
            return encoded
    raise TaskError(
        f"The result is {len(encoded):,} bytes, and a pod can report at most {RESULT_BYTES:,}. "
        "Keep outputs small, and write data to OUTPUT_URI."
    )


def _ever_shorter(tests: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    yield redact.hide_within(tests)
    brief = [{key: value for key, value in test.items() if key != "message"} for test in tests]
    brief.sort(key=lambda test: test["passed"])
    for kept in range(len(brief), 0, -1):
        yield brief[:kept]


def write(result: Result) -> None:
    encoded = encode(result)
    if path := _result_file():
        path.write_bytes(encoded)


def clear() -> None:
    if path := _result_file():
        path.write_bytes(b"")


def _result_file() -> Path | None:
    if chosen := os.environ.get("HEADRACE_RESULT_FILE"):
        return Path(chosen)
    path = Path("/dev/termination-log")
    return path if path.exists() else None


def preview(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    shown: list[list[Any]] = []
    size = 0
    for row in islice(rows, PREVIEW_ROWS):
        cells = [_clip(redact.hide_within(plain(cell))) for cell in row]
        size += len(to_json(cells).encode())
        if size > _PREVIEW_BYTES:
            break
        shown.append(cells)
    # Past the filter, which could break the JSON; and in ASCII, so that no reader sees a line break in a cell.
    line = json.dumps({"columns": redact.hide_within(list(columns)), "rows": shown}, separators=(",", ":"))
    sys.stdout.flush()
    sys.stdout.buffer.write(f"HEADRACE_PREVIEW {line}\n".encode())
    sys.stdout.flush()


def _clip(cell: Any) -> Any:
    text = cell if isinstance(cell, str) else to_json(cell)
    return cell if len(text) <= _PREVIEW_CELL else text[:_PREVIEW_CELL] + "…"
