"""Two bare scripts. `floor NAMESPACE TOTAL WIDTH` creates the next pod when it sees a container end, which is the least
that any engine must do. `node` stands in for a kubelet, and completes each pod as it appears."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncGenerator
from datetime import UTC, datetime

from headrace.api.base import Json
from headrace.api.builtin import Pod
from headrace.api.meta import Object
from headrace.api.time import format_time
from headrace.kube.client import Client

TASK = {"image": "busybox:1.36", "command": ["true"]}


def has_ended(pod: Json) -> bool:
    return any("terminated" in each["state"] for each in pod["status"].get("containerStatuses", ()))


async def events(
    client: Client, kind: type[Object], namespace: str | None, query: Json
) -> AsyncGenerator[tuple[str, Json], None]:
    """What is there, as ADDED, and then every change."""
    while True:
        async for page, version in client.pages(kind, namespace, query):  # noqa: B007
            for item in page:
                yield "ADDED", item
        async for event in client.watch(kind, namespace, version, query):
            if event[0] != "BOOKMARK":
                yield event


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
    ended = set()
    began, cpu = time.monotonic(), time.process_time()
    async with asyncio.TaskGroup() as group:
        for _ in range(width):
            group.create_task(client.create(Pod, next(pods)))
        async for _, pod in events(client, Pod, namespace, {}):
            if has_ended(pod) and pod["metadata"]["name"] not in ended:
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
        status = {"phase": "Succeeded", "startTime": now, "containerStatuses": [main]}
        await client.patch(Pod, meta["namespace"], meta["name"], {"status": status}, "status")

    print("ready", flush=True)
    async with asyncio.TaskGroup() as group:
        async for type, pod in events(client, Pod, None, {"fieldSelector": "status.phase=Pending"}):
            if type == "ADDED":
                group.create_task(complete(pod["metadata"]))


async def main(role: str, *arguments: str) -> None:
    async with Client.connect() as client:
        await (node(client) if role == "node" else floor(client, arguments[0], *map(int, arguments[1:])))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
