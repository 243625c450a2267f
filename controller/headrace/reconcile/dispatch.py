"""Which reconciler a key goes to."""

from collections.abc import Callable
from typing import Any

from headrace.api.meta import Key, Object, Resource
from headrace.reconcile import (
    admission,
    backfill,
    conditions,
    dag,
    dagrun,
    history,
    job,
    jobrun,
    pod,
    product,
    revision,
    settings,
)
from headrace.reconcile.outcome import Outcome
from headrace.state.world import World

RECONCILERS: dict[str, Callable[[Any, World], Outcome]] = {
    "Job": job.reconcile,
    "Dag": dag.reconcile,
    "GlobalDataProduct": product.reconcile,
    "Plugin": settings.reconcile,
    "ProjectConfig": settings.reconcile,
    "JobRun": jobrun.reconcile,
    "DagRun": dagrun.reconcile,
    "Backfill": backfill.reconcile,
    "Pod": pod.reconcile,
    "ControllerRevision": revision.reconcile,
}


def reconcile(key: Key, obj: Object | None, world: World) -> Outcome:
    if key.kind == history.KIND:
        return history.reconcile(key, world)
    if key.kind == admission.KIND:
        return admission.reconcile(world)
    return RECONCILERS[key.kind](obj, world) if obj else Outcome(retired=True)


def crashed(obj: Object | None, error: Exception, world: World) -> Outcome:
    """A fault of Headrace's own shows on the resource that brought it out, and on no other."""
    if not isinstance(obj, Resource):
        return Outcome()
    message = f"Headrace failed on this resource, and keeps trying: {type(error).__name__}: {error}"
    facts = conditions.unready(conditions.INTERNAL_ERROR, message, stalled=True)
    status = obj.status.but(
        observed_generation=obj.metadata.generation, conditions=conditions.stamped(obj, facts, world.now)
    )
    return Outcome(status, notes=conditions.warnings(obj, facts))
