"""Plugin and ProjectConfig: nothing runs for them, so they only get a verdict."""

from headrace.api.plugin import Plugin
from headrace.api.project import ProjectConfig
from headrace.core.problem import Problem
from headrace.reconcile import alerts, catalog, conditions, timetable
from headrace.reconcile.outcome import Outcome
from headrace.state.world import World


def reconcile(resource: Plugin | ProjectConfig, world: World) -> Outcome:
    facts = conditions.readiness(None)
    try:
        catalog.sound(resource)
        if isinstance(resource, ProjectConfig):
            timetable.zone_name(world, resource.spec.time_zone)
            facts += alerts.channels_known(world, resource.spec.alerts or ())
    except Problem as problem:
        facts = conditions.readiness(problem)
    status = resource.status.but(
        observed_generation=resource.metadata.generation, conditions=conditions.stamped(resource, facts, world.now)
    )
    return Outcome(status, notes=conditions.warnings(resource, facts))
