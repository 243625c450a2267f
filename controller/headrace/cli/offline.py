"""`headrace render`, `ticks`, `ls` and `freshness`: the operator's answers, from files."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import islice, takewhile

import click

from headrace.api.dag import Dag, Graph
from headrace.api.definition import Definition, Mode
from headrace.api.job import Job
from headrace.api.meta import EPOCH
from headrace.api.product import GlobalDataProduct
from headrace.api.time import format_time
from headrace.cli import arguments
from headrace.cli.manifests import lookup
from headrace.cli.manifests.review import locate, locate_template
from headrace.cli.manifests.workspace import Project
from headrace.cli.manifests.workspace import render as render_templates
from headrace.cli.options import F, files_option, output_option, selection_options
from headrace.cli.output import emit, inert, remark, span
from headrace.core import calendar, context, names, selectors
from headrace.core import params as run_params
from headrace.core.coverage import Window
from headrace.core.freshness import outdated_at
from headrace.core.problem import Absent, Invalid
from headrace.core.rendering import Rendered, RenderFailure
from headrace.core.resolve import TASK
from headrace.core.spans import to_span
from headrace.core.windows import window_at
from headrace.reconcile import catalog, timetable
from headrace.views import graph
from headrace.views.base import did_you_mean

_MOST_TICKS = 100_000


def _namespace_option(*short: str) -> Callable[[F], F]:
    return click.option(*short, "--namespace", metavar="NAME", help="Where the manifests have several.")


@click.command()
@click.argument("name", metavar="JOB")
@files_option()
@click.option("--at", metavar="TIME", default="now", show_default=True, help="The tick, in the schedule's zone.")
@click.option("--dag", metavar="NAME", help="As a node of this Dag. Default: the one that schedules it, if any.")
@click.option("--step", metavar="NAME", default=TASK, show_default=True, help="The task, or a hook's name.")
@click.option("--full", is_flag=True, help="As in a Full run.")
@click.option("-p", "--param", "params", metavar="KEY=VALUE", multiple=True, callback=arguments.pairs, help="A param.")
@_namespace_option("-n")
@output_option()
def render(
    name: str,
    paths: tuple[str, ...],
    at: str,
    dag: str | None,
    step: str,
    full: bool,
    params: dict[str, str],
    namespace: str | None,
    output: str | None,
) -> None:
    """Print the window, the environment and the assets that a Job's pod would get."""
    project, (job,) = lookup.named(paths, namespace, name, [Job])
    lookup.refuse(lookup.refused(project, "Plugin", "ConfigMap"))
    with lookup.located(project, job):
        resolved = catalog.resolved(project.world, job.name)
    for plugin in project.unknown_plugins & {each.uses for each in (job.spec.task, *job.spec.hooks)}:
        remark(f"Warning: the Plugin {plugin} is not in these manifests, so its config is left out.")
    if step not in (steps := [each.name for each in resolved.steps]):
        raise Absent("NoStep", f"{job.name} has no step {step}. It has: {', '.join(steps)}.")
    values = run_params.bind(resolved.params, params)
    run = _run_at(project, job, _scheduler_of(project, job, dag), at, full, values)

    def rendered(step: str) -> Rendered:
        # A Post hook may read the task's result, for which only a trial has placeholders.
        chosen = resolved.step(step)
        outcome = render_templates(context.render_request(resolved, chosen, run, trial=chosen.when == "Post"))
        if isinstance(outcome, RenderFailure):
            raise lookup.refusal([locate_template(project, job, step, outcome)])
        return outcome

    own = rendered(step)
    env = context.variables(resolved, run, own, None if step == TASK else rendered(TASK))
    env |= {each.name: each.value or "" for each in resolved.step(step).env or () if each.value_from is None}
    if output:
        window = {"start": format_time(run.window.start), "end": format_time(run.window.end)}
        emit({"window": window, "env": env, "assets": own.files}, output)
        return
    click.echo(f"{click.style('Window:', bold=True)} {span(to_span(run.window))}\n")
    click.secho("Environment:", bold=True)
    click.echo("".join(f"  {key}={inert(value)}\n" for key, value in env.items()), nl=False)
    for path, text in own.files.items():
        click.secho(f"\n{inert(path)}:", bold=True)
        click.echo("\n".join(map(inert, text.splitlines())))


def _scheduler_of(project: Project, job: Job, dag: str | None) -> Definition:
    """The definition whose ticks start the Job."""
    if dag is None and (job.spec.schedule or not any(key.kind == Dag.KIND for key in project.documents)):
        return job
    lookup.traced(project)
    candidates = project.named(dag, [Dag]) if dag else [each for each in project.all(Dag) if each.spec.schedule]
    holding = []
    for each in candidates:
        with lookup.located(project, each):
            holding += [each] if job.name in catalog.plan_of(project.world, each).jobs else []
    if dag and not holding:
        raise Invalid("NotANode", f"{job.name} is not a node of Dag {dag}.")
    if holding and not dag:
        others = f" It is also in: {', '.join(each.name for each in holding[1:])}." if holding[1:] else ""
        remark(f"As a node of Dag {holding[0].name}.{others}")
    return holding[0] if holding else job


def _run_at(
    project: Project, job: Job, scheduler: Definition, at: str, full: bool, params: dict[str, str]
) -> context.RunContext:
    with lookup.located(project, scheduler):
        zone, cadence = timetable.zone_of(project.world, scheduler), timetable.cadence_of(project.world, scheduler)
    tick = arguments.instant("--at", at, zone)
    mode: Mode = "Full" if full else job.spec.mode
    if isinstance(scheduler, Dag) and not full:
        mode = catalog.plan_of(project.world, scheduler).jobs[job.name].mode or mode
    if rule := job.spec.window or scheduler.spec.window:
        window = window_at(rule, tick, calendar.zone(zone))
    elif cadence:
        tick = cadence.calendar.at_or_before(tick) if at == "now" else tick
        window = cadence.window(tick)
    else:  # as a first run by hand
        window, mode = Window(min(EPOCH, tick), tick), "Full"
    return context.RunContext(names.tick_run(job.name, tick), window, zone, tick, tick, mode, params=params)


@click.command()
@click.argument("name")
@files_option()
@click.option("--after", metavar="TIME", default="now", show_default=True, help="Only ticks after this.")
@click.option("-n", "--count", "number", type=click.IntRange(0, _MOST_TICKS), default=5, show_default=True)
@_namespace_option()
@output_option()
def ticks(
    name: str, paths: tuple[str, ...], after: str, number: int, namespace: str | None, output: str | None
) -> None:
    """Print the next ticks of a Job's or a Dag's schedule, in UTC."""
    kinds: list[type[Definition]] = [Job, Dag]
    project, found = lookup.named(paths, namespace, name, kinds)
    definition = arguments.only(found, lambda each: bool(each.spec.schedule))
    with lookup.located(project, definition):
        cadence = timetable.cadence_of(project.world, definition)
    if cadence is None:
        raise Invalid("NoSchedule", f"{definition.KIND} {definition.name} has no schedule.")
    start = arguments.instant("--after", after, cadence.calendar.zone.key)
    if cadence.first and cadence.first > start:
        start = cadence.first - timetable.SECOND
    coming = takewhile(lambda tick: cadence.last is None or tick <= cadence.last, cadence.calendar.ticks(start))
    _print_list([format_time(tick) for tick in islice(coming, number)], output)


@click.command()
@files_option()
@selection_options
@click.option("--dag", metavar="NAME", help="Take the selection from this Dag.")
@click.option("--static", is_flag=True, help="Print it as a static Dag, with its nodes and edges spelled out.")
@click.option("--name", metavar="NAME", help="The name of that Dag.")
@_namespace_option("-n")
@output_option()
def ls(
    paths: tuple[str, ...],
    select: tuple[str, ...],
    exclude: tuple[str, ...],
    dag: str | None,
    static: bool,
    name: str | None,
    namespace: str | None,
    output: str | None,
) -> None:
    """List the Jobs that a selection picks, by name. Default: all."""
    if dag and (select or exclude):
        raise click.UsageError("--dag goes without --select and --exclude.")
    project = lookup.whole(paths, namespace)
    source = project.named(dag, [Dag])[0] if dag else None
    if source is None and not static:
        _print_list(_selected(project, select or ("*",), exclude), output)
        return
    spec = source.spec if source else arguments.spec(Graph, select=select or ("*",), exclude=exclude)
    plan = catalog.plan_graph(project.world, spec)
    if not static:
        _print_list(sorted(plan.jobs), output)
        return
    settings = {field: value for field, value in spec.to_json().items() if field not in ("select", "exclude")}
    nodes = settings.pop("nodes", None) or graph.static_nodes(plan)
    head = {"apiVersion": Dag.API_VERSION, "kind": Dag.KIND, "metadata": {"name": name or dag or "selection"}}
    emit({**head, "spec": {**settings, "nodes": nodes}}, output or "yaml")


def _selected(project: Project, select: Sequence[str], exclude: Sequence[str]) -> list[str]:
    try:
        chosen = selectors.select(project.lineage, select, exclude)
    except ValueError as error:
        raise Invalid("InvalidSelector", str(error)) from None
    for name in selectors.unknown_names(project.lineage, [*select, *exclude]):
        remark(f"Warning: there is no Job named {name}.{did_you_mean(name, project.lineage)}")
    return sorted(chosen)


@click.command()
@click.argument("name", metavar="PRODUCT")
@files_option()
@click.option("--last-success", metavar="TIME", default="now", show_default=True, help="When its last refresh ended.")
@_namespace_option("-n")
@output_option()
def freshness(name: str, paths: tuple[str, ...], last_success: str, namespace: str | None, output: str | None) -> None:
    """Print when a product goes out of date, in UTC."""
    project, (product,) = lookup.named(paths, namespace, name, [GlobalDataProduct])
    spec = product.spec
    with lookup.located(project, product):
        zone = timetable.zone_name(project.world, spec.time_zone)
    last = arguments.instant("--last-success", last_success, zone)
    try:
        at: datetime | None = outdated_at(last, spec.outdated_after, spec.outdated_starting_at, calendar.zone(zone))
    except ValueError as error:
        raise lookup.refusal([locate(project, product, Invalid("InvalidFreshness", str(error)))]) from None
    if output:
        emit({"outdatedAt": format_time(at) if at else None}, output)
    else:
        click.echo(format_time(at) if at else "never")


def _print_list(items: list[str], output: str | None) -> None:
    if output:
        emit(items, output)
    else:
        click.echo("".join(f"{item}\n" for item in items), nl=False)
