"""What reconciling a Job and a Dag have in common."""

from collections.abc import Sequence

from headrace.api.definition import Definition
from headrace.core.problem import Problem
from headrace.reconcile import alerts, conditions, record
from headrace.reconcile.conditions import Fact
from headrace.reconcile.outcome import Action, Outcome, differs_only_in
from headrace.reconcile.record import S
from headrace.reconcile.scheduler import Scheduler
from headrace.state.world import World

_PATIENCE = 15
_ONLY_INFORM = ("pending_runs", "downstream")


def conclude(
    world: World,
    definition: Definition,
    status: S,
    jobs: Sequence[str],
    problem: Problem | None,
    facts: Sequence[Fact] = (),
    actions: Sequence[Action] = (),
) -> Outcome:
    """Counts its finished runs, schedules it, and sets its conditions."""
    runs = record.open_runs(world, definition)
    status = record.fold(status, runs).but(pending_runs=sum(not run.finished for run in runs))
    scheduler = Scheduler(world, definition, status, runs, jobs, problem.message if problem else None)
    scheduler.run()
    status = scheduler.status
    summary = {"On": "Scheduled", "Off": "Suspended", None: "Accepted"}[status.state]
    facts = [
        *conditions.readiness(problem, summary),
        *record.last_run(status),
        *facts,
        *scheduler.facts,
        *alerts.channels_known(world, alerts.rules_of(world, definition)),
    ]
    status = status.but(
        observed_generation=definition.metadata.generation, conditions=conditions.stamped(definition, facts, world.now)
    )
    informing = [field for field in _ONLY_INFORM if hasattr(status, field)]
    return Outcome(
        status,
        [*actions, *scheduler.actions],
        [*scheduler.notes, *conditions.warnings(definition, facts)],
        patience=_PATIENCE if differs_only_in(definition.status, status, *informing) else 0,
    )
