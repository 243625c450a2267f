"""The `sql` task: a query's rows become the Job's destination, inside the warehouse."""

from functools import partial

from headrace.plugins import datatests, methods, publish, report, statements
from headrace.plugins.errors import TaskError
from headrace.plugins.report import Result
from headrace.plugins.step import Step
from headrace.plugins.warehouse import Table, Warehouse, connect


def run(step: Step) -> Result | None:
    is_script = step.choice("LOAD_METHOD", *methods.NAMES, "none") == "none"
    if step.action == "Drop":
        return publish.drop(step)
    script = step.query()
    if step.action == "Preview":
        if is_script:
            raise TaskError("With LOAD_METHOD none the statements do the writing, so there is nothing to preview.")
        preview(step, script)
        return None
    if is_script:
        return _run_script(step, script)
    method = methods.choose(step, script)
    output = step.choice("OUTPUT_FORMAT", "none", "parquet", "csv")
    with connect(step) as warehouse:

        def fill(stage: Table) -> None:
            query = statements.prepare(warehouse, script)
            warehouse.execute(f"CREATE TABLE {warehouse.table(stage)} AS {query}")

        export = None if output == "none" else partial(_export, step, warehouse, output)
        return publish.publish(step, warehouse, method, fill, approved=export)


def preview(step: Step, script: str, key: str = "WAREHOUSE_URL") -> None:
    # Not read-only, as the script may make temporary tables; whatever it does is rolled back.
    with connect(step, key) as warehouse, warehouse.rehearsal():
        query = statements.subquery(statements.prepare(warehouse, script))
        columns, rows = warehouse.select(f"SELECT * FROM {query} preview LIMIT {report.PREVIEW_ROWS}")
        report.preview(columns, list(rows))


def _run_script(step: Step, script: str) -> Result:
    with connect(step) as warehouse:
        with warehouse.transaction():
            parts = statements.split(script, warehouse.dialect)
            for statement in parts:
                warehouse.execute(statement)
            has_table = step.is_task and (step.get("JOB_DESTINATION") or step.get("JOB_TESTS"))
            result = _inspect(step, warehouse) if has_table else Result()
        print(f"Ran {len(parts)} statement{'s' * (len(parts) != 1)}.")
    return result


def _inspect(step: Step, warehouse: Warehouse) -> Result:
    """Count and test what the statements wrote, before it is committed."""
    table = Table.parse(step.destination)
    if not (columns := warehouse.columns(table)):
        raise TaskError(f"The statements left no table {table}. Create it in them, or correct spec.destination.")
    source = warehouse.table(table)
    tests = datatests.check(step, warehouse, datatests.Subject(table, list(columns), f"SELECT * FROM {source}"))
    return Result(rows=warehouse.count(source), outputs={"table": str(table)}, tests=tests)


def _export(step: Step, warehouse: Warehouse, extension: str, stage: Table) -> None:
    from headrace.plugins import storage

    storage.write(
        storage.output(step, f"data.{extension}"), warehouse.batches(f"SELECT * FROM {warehouse.table(stage)}")
    )
