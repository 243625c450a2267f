"""Two bare scripts. `floor NAMESPACE TOTAL WIDTH` creates the next pod when it sees a container end, which is the least
that any engine must do. `node` stands in for a kubelet, and completes each pod as it appears."""

import asyncio
import json
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

from headrace.api.base import Json
from headrace.api.builtin import Pod
from headrace.api.time import format_time
from headrace.kube.client import Client, path
from headrace.kube.errors import ApiError

TASK = {"image": "busybox:1.36", "command": ["true"]}


def has_ended(pod: Json) -> bool:
    return any("terminated" in each["state"] for each in pod["status"].get("containerStatuses", ()))


async def _version(client: Client, namespace: str | None) -> str:
    return str((await client.request("GET", path(Pod, namespace), query={"limit": "1"}))["metadata"]["resourceVersion"])


async def floor(client: Client, namespace: str, total: int, width: int) -> None:
    # As Headrace's own pods are: with no token, whose volume would cost 0.3 s.
    spec = {"restartPolicy": "Never", "automountServiceAccountToken": False, "enableServiceLinks": False}
    pods = (
        {
            "metadata": {"name": f"task-{number}", "namespace": namespace},
            "spec": {**spec, "containers": [{"name": "main", **TASK}]},
        }
        for number in range(total)
    )
    version, ended = await _version(client, namespace), set()
    began, cpu = time.monotonic(), time.process_time()
    async with asyncio.TaskGroup() as group:
        for _ in range(width):
            group.create_task(client.create(Pod, next(pods)))
        async for type, pod in client.watch(Pod, namespace, version, {}):
            if type == "MODIFIED" and has_ended(pod) and pod["metadata"]["name"] not in ended:
                ended.add(pod["metadata"]["name"])
                if following := next(pods, None):
                    group.create_task(client.create(Pod, following))
                if len(ended) == total:
                    break
    print(json.dumps({"seconds": time.monotonic() - began, "cpu": time.process_time() - cpu}), flush=True)


async def node(client: Client) -> None:
    async def complete(meta: Json) -> None:
        now = format_time(datetime.now(UTC))
        state = {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}}
        main = {
            "name": "main",
            "state": state,
            "ready": False,
            "restartCount": 0,
            "image": TASK["image"],
            "imageID": "",
        }
        with suppress(ApiError):  # it was deleted
            status = {"phase": "Succeeded", "startTime": now, "containerStatuses": [main]}
            await client.patch(Pod, meta["namespace"], meta["name"], {"status": status}, "status")

    print("ready", flush=True)
    async with asyncio.TaskGroup() as group:
        while True:
            with suppress(ApiError):
                async for type, pod in client.watch(Pod, None, "0", {"fieldSelector": "status.phase=Pending"}):
                    if type == "ADDED":
                        group.create_task(complete(pod["metadata"]))


async def main(role: str, *arguments: str) -> None:
    async with Client.connect() as client:
        await (node(client) if role == "node" else floor(client, arguments[0], *map(int, arguments[1:])))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
