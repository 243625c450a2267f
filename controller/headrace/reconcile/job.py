"""Job: check it, publish its lineage, and schedule it."""

from heapq import nsmallest

from headrace.api import limits
from headrace.api.job import Job
from headrace.api.meta import Condition
from headrace.core.problem import Problem
from headrace.reconcile import checks, conditions, definition, revision
from headrace.reconcile.conditions import Fact
from headrace.reconcile.outcome import Action, Outcome
from headrace.state.world import World

_LINEAGE_COMPLETE = "LineageComplete"


def reconcile(job: Job, world: World) -> Outcome:
    status, problem = job.status, None
    facts: list[Fact] = []
    actions: list[Action] = []
    try:
        if (analysis := checks.analyse(world, job)) is None:
            return Outcome()
        actions = revision.freeze(world, analysis.job)
    except Problem as found:
        # `reads` stays, so that a broken Job keeps its place in the graph and its readers go on waiting for it.
        status, problem = status.but(revision=None), found
    else:
        status = status.but(revision=analysis.job.revision, reads=analysis.reads)
        if analysis.warnings is None:
            facts += conditions.standing(job, _LINEAGE_COMPLETE)
        elif analysis.warnings:
            facts.append(Fact(_LINEAGE_COMPLETE, False, "UnreadSql", " ".join(analysis.warnings)))
        if analysis.reads != job.status.reads:
            # The graph is built from `reads`. They are stored first, so that the verdict speaks of the new graph.
            return Outcome(status.but(conditions=_with(job, facts, world)), actions)
        try:
            checks.check_job(world, job)
        except Problem as found:
            problem = found
    lineage = world.lineage(around=job.name)
    status = status.but(
        upstream=tuple(nsmallest(limits.LISTED, lineage.upstream(job.name))),
        downstream=tuple(nsmallest(limits.LISTED, lineage.downstream(job.name))),
    )
    if rivals := nsmallest(10, lineage.rivals(job.name)):
        message = f"{job.spec.destination} is also written by {', '.join(rivals)}. Give each Job a table of its own."
        facts.append(Fact("SoleWriter", False, "SharedDestination", message))
    return definition.conclude(world, job, status, [job.name], problem, facts, actions)


def _with(job: Job, facts: list[Fact], world: World) -> tuple[Condition, ...]:
    others = (each for each in job.status.conditions if each.type != _LINEAGE_COMPLETE)
    return (*others, *conditions.stamped(job, facts, world.now))
