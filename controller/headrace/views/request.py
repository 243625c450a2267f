"""What a run was asked to do, and what its task was given."""

from headrace.api.base import Json
from headrace.api.builtin import MAIN, ConfigMap, Pod
from headrace.api.jobrun import JobRun
from headrace.api.kinds import T
from headrace.api.run import Execution
from headrace.core import names
from headrace.kube.client import Client
from headrace.kube.errors import ApiError
from headrace.views.yaml_text import to_yaml


async def documents(client: Client, run: Execution) -> dict[str, str]:
    """Texts by title. The task's container and rendered assets are among them for as long as its pod is kept."""
    manifest = {"apiVersion": run.API_VERSION, "kind": run.KIND, "metadata": {"name": run.name}}
    found = {run.KIND: to_yaml({**manifest, "spec": run.spec.to_json()})}
    steps = run.status.steps if isinstance(run, JobRun) else ()
    pod_name = next((step.pod for step in steps if step.name == "task"), None)
    if not pod_name or not (pod := await _if_readable(client, Pod, run.namespace, pod_name)):
        return found
    main = next(container for container in pod["spec"]["containers"] if container["name"] == MAIN)
    found["Container"] = to_yaml({field: main[field] for field in ("image", "command", "args", "env") if field in main})
    files_name = names.step_files(run.name, run.uid, "task")
    sources = [volume["configMap"] for volume in pod["spec"].get("volumes", ()) if "configMap" in volume]
    items = [item for source in sources if source["name"] == files_name for item in source["items"]]
    if items and (files := await _if_readable(client, ConfigMap, run.namespace, files_name)):
        found |= {item["path"]: files["data"][item["key"]] for item in items}
    return found


async def _if_readable(client: Client, kind: type[T], namespace: str, name: str) -> Json | None:
    try:
        return await client.get(kind, namespace, name)
    except ApiError as error:
        if error.code in (403, 404):
            return None
        raise
