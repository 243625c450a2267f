"""`headrace cancel`, `suspend` and `resume`."""

from typing import TYPE_CHECKING

import click

from headrace.api.backfill import Backfill
from headrace.api.dag import Dag
from headrace.api.dagrun import DagRun
from headrace.api.definition import Definition
from headrace.api.job import Job
from headrace.api.jobrun import JobRun
from headrace.api.meta import Resource
from headrace.api.project import ProjectConfig
from headrace.api.run import Execution
from headrace.cli import arguments
from headrace.cli.completion import names_of
from headrace.cli.errors import Failure
from headrace.cli.options import Connection, cluster_options, output_option
from headrace.cli.output import emit, reference, remark, some
from headrace.core.problem import Invalid
from headrace.views import live, runs, status
from headrace.views.actions import Actions

if TYPE_CHECKING:
    from headrace.kube.client import Client

_definitions = click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=names_of(Job, Dag))


@click.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True, shell_complete=names_of(JobRun, DagRun, Backfill))
@click.option("--wait", is_flag=True, help="Return once its pods have stopped.")
@output_option("name")
@cluster_options()
async def cancel(connection: Connection, names: tuple[str, ...], wait: bool, output: str | None) -> None:
    """Cancel runs or backfills. That cannot be undone, but a cancelled run can be retried."""
    async with connection.open() as (client, namespace):
        actions = Actions(client, namespace)
        found = [await _to_cancel(client, namespace, name) for name in names]
        after = [await actions.cancel(run) for run in found]
        if wait:
            after = [await actions.finished(run) for run in after]
    words = [f"had already ended: {run.phase}" if run.finished else "cancelled" for run in found]
    _report(list(zip(after, words, strict=True)), output)


async def _to_cancel(client: "Client", namespace: str, name: str) -> Execution:
    kinds: list[type[Resource]] = [JobRun, DagRun, Backfill, Job, Dag]
    found = await arguments.target(
        client, namespace, name, kinds, lambda obj: isinstance(obj, Execution) and not obj.finished
    )
    if isinstance(found, Execution):
        return found
    assert isinstance(found, Definition)
    going = [run.name for run in await runs.fetch_of(client, found) if not run.finished]
    advice = f"Name the runs to cancel: {some(going)}" if going else "It has no unfinished run."
    raise Invalid("NotARun", f"{found.name} is a {found.KIND}. {advice}")


@click.command()
@_definitions
@output_option("name")
@cluster_options()
async def suspend(connection: Connection, names: tuple[str, ...], output: str | None) -> None:
    """Switch off the schedules of Jobs or Dags. Runs that have begun go on.

    This sets an annotation and leaves the spec alone, so Argo CD, Flux and Helm do not undo it.
    """
    async with connection.open() as (client, namespace):
        changed = await _switch(client, namespace, names, on=True)
    _report([(definition, "suspended") for definition in changed], output)
    for definition in changed:
        if not definition.spec.schedule:
            remark(f"Warning: {definition.name} has no schedule of its own. A Dag that holds it still runs it.")


@click.command()
@_definitions
@output_option("name")
@cluster_options()
async def resume(connection: Connection, names: tuple[str, ...], output: str | None) -> None:
    """Switch on the schedules of Jobs or Dags. The ticks that they missed follow catchUp."""
    async with connection.open() as (client, namespace):
        changed = await _switch(client, namespace, names, on=False)
        snapshot = await live.load(client, namespace, [ProjectConfig])
    held = {each.key: causes[0] for each in changed if (causes := status.suspended_by(snapshot, each))}
    _report([(definition, "resumed") for definition in changed if definition.key not in held], output)
    if held:
        raise Failure("\n".join(f"{key.kind} {key.name}: {status.SUSPENDED[cause]}" for key, cause in held.items()))


async def _switch(client: "Client", namespace: str, names: tuple[str, ...], *, on: bool) -> list[Definition]:
    kinds: list[type[Definition]] = [Job, Dag]
    found = [await arguments.target(client, namespace, name, kinds, lambda d: bool(d.spec.schedule)) for name in names]
    return [await Actions(client, namespace).suspend(definition, on) for definition in found]


def _report(outcomes: list[tuple[Resource, str]], output: str | None) -> None:
    if output in ("json", "yaml"):
        items = [obj.manifest() for obj, _ in outcomes]
        emit(items[0] if len(items) == 1 else {"apiVersion": "v1", "kind": "List", "items": items}, output)
        return
    for obj, word in outcomes:
        click.echo(reference(obj) if output else f"{reference(obj)} {word}")
