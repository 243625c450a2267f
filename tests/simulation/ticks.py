"""The audit of schedules of the form `*/N * * * *`. For others it checks only that no tick runs twice."""

import re
from collections import defaultdict
from datetime import timedelta

from tests.simulation.clock import when


def period(spec):
    found = re.fullmatch(r"\*/(\d+) \* \* \* \*", spec.get("schedule", {}).get("cron", ""))
    return timedelta(minutes=int(found[1])) if found else None


def due(definition):
    """The ticks from its creation to its endDate."""
    step, created = period(definition["spec"]), when(definition["metadata"]["creationTimestamp"])
    hour, last = created.replace(minute=0, second=0), when(definition["spec"]["schedule"]["endDate"])
    return [tick for count in range((last - hour) // step + 1) if (tick := hour + count * step) > created]


class Ticks:
    def __init__(self, simulation):
        self._simulation = simulation
        self._periods = defaultdict(list)  # by a definition's UID, each period that it has had, and from when
        self._fired = defaultdict(dict)  # likewise, the specs of its runs by tick
        self._starts = {}  # likewise, its last edit before the operator took up its schedule

    def specified(self, kind, body):
        if kind in ("Job", "Dag") and (step := period(body["spec"])):
            if "cursor" not in body.get("status", {}):  # the operator cannot tell what this edit changed
                self._starts[body["metadata"]["uid"]] = self._simulation.loop.now().replace(microsecond=0)
            periods = self._periods[body["metadata"]["uid"]]
            if not periods or periods[-1][0] != step:
                periods.append((step, self._simulation.loop.now().replace(microsecond=0)))

    def steady(self, definition):
        return len(self._periods[definition["metadata"]["uid"]]) == 1

    def fired(self, owner, run):
        name, spec, fired, fail = run["metadata"]["name"], run["spec"], self._fired[owner], self._simulation.fail
        tick, previous = when(spec["scheduledTime"]), max(fired, default=None)
        if previous and tick <= previous:
            fail("one run per tick", f"{name} comes after the run for {previous}")
        if tick > self._simulation.loop.now():
            fail("one run per tick", f"{name} is early")
        periods = self._periods[owner]
        if periods and not any(tick > since and tick.timestamp() % step.seconds == 0 for step, since in periods):
            fail("one run per tick", f"{name} is for no tick of its schedule, or for one from before an edit")
        if previous and when(spec.get("since", spec["scheduledTime"])) > previous:
            fail("no tick is lost", f"{name} does not reach back to {previous}")
        fired[tick] = spec

    def conclude(self):
        for definition in self._simulation.server.all("Job", "Dag"):
            schedule = definition["spec"].get("schedule")
            if schedule and self.steady(definition) and schedule.get("overlap") != "Skip":
                uid = definition["metadata"]["uid"]
                ticks, fired = [tick for tick in due(definition) if tick > self._starts[uid]], self._fired[uid]
                everyone = schedule.get("catchUp", "All" if "window" in definition["spec"] else "Latest") == "All"
                if lost := [str(tick) for tick in (ticks if everyone else ticks[-1:]) if tick not in fired]:
                    self._simulation.fail("no tick is lost", f"{definition['metadata']['name']} never ran {lost}")
