"""CSV as people save it, as typed batches: loaded right, or refused with the line and the setting that settles it.

`records` finds the table in a file, `survey` works out its types, and `convert` applies them. Types come from every
value, in a pass of their own: a sample would misjudge the column whose odd value is in the last row.
"""

from collections.abc import Iterator

import pyarrow as pa

from headrace.plugins.csvfile import convert, survey
from headrace.plugins.csvfile.records import Sheet, column_name
from headrace.plugins.errors import TaskError
from headrace.plugins.step import Step
from headrace.plugins.storage import File, different_columns


def read(step: Step, files: list[File], usual: pa.Schema | None = None) -> pa.RecordBatchReader:
    """`usual` has the types that these columns got before; COLUMNS overrides them."""
    declared = {column_name(name): kind for name, kind in convert.declared_types(step).items()}
    sheets = [Sheet(step, file, set(declared)) for file in files]
    names = sheets[0].names
    for sheet in sheets:
        if set(sheet.names) != set(names):
            raise different_columns(sheet.file, sheet.names, files[0], names)
    if missing := [name for name in declared if name not in names]:
        raise TaskError(
            f"COLUMNS names {', '.join(missing)}, but {files[0].name} has the columns {', '.join(names)}. "
            "Correct COLUMNS, or set SKIP_ROWS or DELIMITER if that is not its header."
        )
    known = {field.name: field.type for field in usual or () if convert.can_make(field.type)} | declared
    columns = survey.plan(step, sheets, known)
    schema = pa.schema((column.name, column.kind) for column in columns)

    def batches() -> Iterator[pa.RecordBatch]:
        for sheet in sheets:
            for chunk in sheet.chunks():
                yield pa.record_batch([convert.typed(step, column, chunk) for column in columns], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())
