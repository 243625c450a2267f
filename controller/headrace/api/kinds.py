"""Every kind that Headrace knows, and how an object from the API server becomes a model."""

from typing import TypeVar

from headrace.api import labels
from headrace.api.backfill import Backfill
from headrace.api.base import Json
from headrace.api.builtin import ConfigMap, ControllerRevision, CronJob, Event, Pod, Tick
from headrace.api.dag import Dag
from headrace.api.dagrun import DagRun
from headrace.api.job import Job
from headrace.api.jobrun import JobRun
from headrace.api.meta import Object, Resource
from headrace.api.plugin import Plugin
from headrace.api.product import GlobalDataProduct
from headrace.api.project import ProjectConfig

T = TypeVar("T", bound=Object)

RESOURCES: tuple[type[Resource], ...] = (Job, Dag, GlobalDataProduct, Plugin, ProjectConfig, JobRun, DagRun, Backfill)
BUILTINS: tuple[type[Object], ...] = (Pod, ConfigMap, CronJob, Tick, ControllerRevision, Event)
KINDS: dict[str, type[Object]] = {kind.KIND: kind for kind in (*RESOURCES, *BUILTINS)}

# Server-side filters for the kinds of which Headrace needs only some objects.
LABEL_SELECTORS: dict[type[Object], str] = {
    ConfigMap: labels.ASSETS,
    **dict.fromkeys((Pod, CronJob, Tick, ControllerRevision), labels.MANAGED),
}
FIELD_SELECTORS: dict[type[Object], str] = {Event: "involvedObject.kind=Pod,type=Warning"}

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def parse(kind: type[T], body: Json) -> T:
    """Raises pydantic's ValidationError. Of the bulky record of who wrote what, two facts are kept."""
    meta = dict(body["metadata"])
    edits = [entry for entry in meta.get("managedFields") or () if "f:spec" in entry.get("fieldsV1", ())]
    annotations = {} if kind is Pod else meta.get("annotations") or {}
    meta["annotations"] = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
    meta["applied"] = _LAST_APPLIED in annotations or any(entry.get("operation") == "Apply" for entry in edits)
    meta["editedAt"] = max((entry["time"] for entry in edits if "time" in entry), default=None)
    return kind.model_validate({**body, "metadata": meta})
