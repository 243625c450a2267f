"""`headrace preview` and `headrace drop`: a Job's table, through its Plugin."""

import asyncio

import click

from headrace.api.job import Job
from headrace.cli import arguments, progress
from headrace.cli.completion import names_of
from headrace.cli.errors import Exit, Failure
from headrace.cli.options import Connection, cluster_options, confirm, output_option
from headrace.cli.output import count, emit, remark, some, table
from headrace.views import live
from headrace.views.actions import Actions
from headrace.views.graph import JOB, Flow, id_of
from headrace.views.snapshot import DEFINITIONS

_job = click.argument("name", metavar="JOB", shell_complete=names_of(Job))


@click.command()
@_job
@click.option("--limit", type=click.IntRange(1), help="Show no more rows than this.")
@click.option("--timeout", metavar="DURATION", default="5m", show_default=True, callback=arguments.seconds)
@output_option()
@cluster_options()
async def preview(connection: Connection, name: str, limit: int | None, timeout: float, output: str | None) -> None:
    """Show the first rows of a Job's table. A pod reads them, with the Job's own credentials."""
    async with connection.open() as (client, namespace):
        job = await arguments.target(client, namespace, name, [Job])
        try:
            found = await asyncio.wait_for(Actions(client, namespace).preview(job.name), timeout)
        except TimeoutError:
            hint = f"See what holds it up with: headrace status {job.name} -n {namespace}"
            raise Failure(f"The preview did not end in time. {hint}", Exit.TIMEOUT) from None
    rows = found.rows[:limit]
    if output:
        emit({"columns": found.columns, "rows": rows}, output)
    else:
        table(found.columns, ([("NULL" if cell is None else cell) for cell in row] for row in rows))
        remark(f"({count(len(rows), 'row')})")


@click.command()
@_job
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--reason", help="Why, for whoever reads the run later.")
@progress.wait_options(default=True)
@output_option("name")
@cluster_options()
async def drop(
    connection: Connection,
    name: str,
    yes: bool,
    reason: str | None,
    wait: bool,
    timeout: float | None,
    output: str | None,
) -> None:
    """Delete a Job's table and forget what it has built. The Job stays."""
    async with connection.open() as (client, namespace):
        snapshot = await live.load(client, namespace, DEFINITIONS)
        job = arguments.only(snapshot.named(*arguments.split(name, [Job])))
        if not yes:
            what = f"the table {job.spec.destination}" if job.spec.destination else "the data"
            cluster = client.context or "this cluster"
            remark(f"This deletes {what} of Job {job.name}, in namespace {namespace} of {cluster}.")
            if below := sorted(Flow(snapshot).below([id_of(job)])):
                remark(f"Downstream: {some([id.removeprefix(JOB) for id in below])}")
            confirm("Delete it? That cannot be undone.", default=False)
        await progress.started(client, await Actions(client, namespace).drop(job.name, reason), output, wait, timeout)
