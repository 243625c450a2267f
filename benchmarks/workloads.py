"""The same tasks for the floor and for Headrace, and what running them costs."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count, pairwise

from benchmarks.bare import TASK, events, has_ended
from benchmarks.rig import Process, Rig, each
from headrace.api import labels
from headrace.api.base import Json
from headrace.api.builtin import Pod
from headrace.api.dag import Dag
from headrace.api.dagrun import DagRun
from headrace.api.job import Job

_runs = count(1)


@dataclass
class Cost:
    tasks: int
    seconds: float
    cpu: float
    writes: Sequence[Json] = ()
    hand_offs: Sequence[float] = field(default_factory=list)

    @property
    def cpu_ms(self) -> float:
        """For each task."""
        return 1000 * self.cpu / self.tasks


def layers(prefix: str, total: int, width: int) -> dict[str, list[str]]:
    """Each task's upstream: two of the layer before. A width of 1 is a chain, and one of `total` has no edges."""

    def upstream(number: int) -> set[int]:
        start = (number // width - 1) * width
        return {start + number % width, start + (number + 1) % width} if start >= 0 else set()

    return {f"{prefix}-{number}": [f"{prefix}-{up}" for up in sorted(upstream(number))] for number in range(total)}


async def floor(rig: Rig, total: int, width: int) -> Cost:
    namespace = await rig.namespace()
    with rig.process(sys.executable, "-m", "benchmarks.bare", "floor", namespace, str(total), str(width)) as script:
        figures = json.loads(await script.says("seconds"))
    return Cost(total, figures["seconds"], figures["cpu"])


async def define(rig: Rig, namespace: str, dag: str, graph: dict[str, list[str]], *, static: bool) -> None:
    async def create(name: str) -> None:
        depends_on = [] if static else [{"job": up} for up in graph[name]]
        await rig.create(Job, namespace, name, {"task": TASK, "tags": [dag], "dependsOn": depends_on})

    await each(create, graph)
    nodes = [{"job": name, "after": after} for name, after in graph.items()]
    await rig.create(Dag, namespace, dag, {"nodes": nodes} if static else {"select": [f"tag:{dag}"]})


async def run(rig: Rig, namespace: str, dag: str, name: str | None = None) -> float:
    """Seconds from asking for a DagRun to seeing that it has succeeded."""
    began, name = time.monotonic(), name or f"run-{next(_runs)}"
    await rig.create(DagRun, namespace, name, {"dag": dag})
    await rig.succeeds(DagRun, namespace, name)
    return time.monotonic() - began


async def measure(rig: Rig, operator: Process, namespace: str, dag: str, tasks: int) -> Cost:
    """CPU and writes include the tidying up that follows the run's end."""
    await operator.quiet()
    cpu = operator.cpu()
    with rig.writes() as writes:
        seconds = await run(rig, namespace, dag)
        await operator.quiet()
    return Cost(tasks, seconds, operator.cpu() - cpu, writes)


@asynccontextmanager
async def hand_offs(rig: Rig, namespace: str, dag: str) -> AsyncIterator[list[float]]:
    """For chains run meanwhile: from each container's end to the next pod, as a watch sees them. Filled at the end."""
    born: dict[tuple[str, str], float] = {}
    ended: dict[tuple[str, str], float] = {}
    earlier = {pod["metadata"]["name"] for pod in await rig.items(Pod, namespace)}

    async def observe() -> None:
        async for _, pod in events(rig.client, Pod, namespace, {"labelSelector": f"{labels.DAG}={dag}"}):
            if (meta := pod["metadata"])["name"] not in earlier:
                key = meta["labels"][labels.DAG_RUN], meta["name"]
                born.setdefault(key, time.monotonic())
                if has_ended(pod):
                    ended.setdefault(key, time.monotonic())

    gaps: list[float] = []
    observer = asyncio.create_task(observe())
    try:
        yield gaps
    finally:
        observer.cancel()
    gaps += (born[later] - ended[first] for first, later in pairwise(born) if first[0] == later[0])
