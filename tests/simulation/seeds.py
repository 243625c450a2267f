"""One seed: a project, people and faults for ten minutes, then calm, in which everything has to come to an end."""

import asyncio
from dataclasses import fields
from datetime import timedelta

from tests.simulation import rest, workload
from tests.simulation.audit import RUNS, finished
from tests.simulation.clock import stamp
from tests.simulation.data import span
from tests.simulation.kubelet import Fate
from tests.simulation.people import People
from tests.simulation.process import Faults
from tests.simulation.simulation import Simulation

FAULTS = [field.name for field in fields(Faults) if field.name != "seen"]
_STORM = 600
_RARER = {"crash": 0.2, "lost_events": 0.2, "failed_alert": 2}


def play(simulation):
    """Raises a Violation."""
    simulation.run(_script(simulation))
    return simulation


def play_seed(seed):
    return play(Simulation(seed))


async def _script(simulation):
    random = simulation.random
    simulation.faults = Faults(**{name: random.choice((0, 0.02, 0.15)) * _RARER.get(name, 1) for name in FAULTS})
    failing = random.choice((0, 0.1, 0.3))
    simulation.kubelet.fate = lambda container: Fate(
        seconds=random.choice((0.1, 2, 2, 10, 30, 150)) * random.uniform(1, 1.2),
        exit_code=int(random.random() < failing),
        pull_seconds=random.choice((10, 1000)) if random.random() < failing / 5 else 0,
    )
    start, end = (stamp(simulation.loop.start + timedelta(seconds=offset)) for offset in (-_STORM, _STORM))
    definitions = workload.definitions(random, start, end)
    for key in random.sample(list(definitions), len(definitions)):
        simulation.apply(*key, definitions[key])
        await asyncio.sleep(random.choice((0, 0, 1)))
    people = People(simulation, definitions)
    if random.random() < 0.4:  # an outage of several ticks
        simulation.loop.call_later(random.uniform(0, 200), simulation.crash, 400)
    watching = asyncio.create_task(_watch_wake_ups(simulation))
    await asyncio.gather(*(_later(random.uniform(0, _STORM), people.act) for _ in range(random.randint(4, 12))))
    await asyncio.sleep(max(0, _STORM - simulation.loop.time()))
    simulation.faults = Faults(seen=simulation.faults.seen)
    await asyncio.sleep(300)  # for the last restart, list and late event
    watching.cancel()
    await _drain(simulation, people)
    await rest.check(simulation)
    simulation.audit.conclude()
    await asyncio.sleep(0)


async def _later(seconds, deed):
    await asyncio.sleep(seconds)
    await deed()


async def _watch_wake_ups(simulation):
    while True:
        await asyncio.sleep(simulation.random.uniform(20, 200))
        await simulation.check_wake_ups()


async def _drain(simulation, people):
    """Once nothing moves, a run may still wait only for data that is truly missing. That is waved through."""
    server = simulation.server
    for _ in range(200):
        version = server.version
        await asyncio.sleep(900)
        if server.version != version:
            continue
        await simulation.check_wake_ups()
        if not (stuck := [run for run in server.all(*RUNS, "Backfill") if not finished(run)]):
            return
        blockers = [each for run in stuck if "missing" in (each := run["status"].get("blockedBy", {}))]
        if not blockers:
            break
        for job, (start, end) in sorted({(each["name"], span(each["missing"])) for each in blockers}):
            people.start("JobRun", job=job, action="MarkBuilt", window={"start": stamp(start), "end": stamp(end)})
    stuck = [run for run in server.all(*RUNS, "Backfill") if not finished(run)]
    simulation.fail("every run ends", {run["metadata"]["name"]: run["status"].get("message") for run in stuck})
