"""A cluster, an operator and an audit, on one virtual clock and one source of chance."""

import asyncio
import hashlib
import json
import logging
import traceback
from random import Random

from headrace.api import labels
from tests.simulation import rest
from tests.simulation.audit import Audit
from tests.simulation.clock import VirtualLoop, stamp, when
from tests.simulation.kubelet import Kubelet
from tests.simulation.process import Faults, Process
from tests.simulation.server import Server
from tests.support.models import fields

_LONGEST_REQUEST = 4


class Violation(AssertionError):
    def __init__(self, invariant, detail):
        super().__init__(f"{invariant}: {detail}")
        self.invariant = invariant


class _Errors(logging.Handler):
    def __init__(self, simulation):
        super().__init__(logging.ERROR)
        self._simulation = simulation

    def emit(self, record):
        self._simulation.fail("no error", self.format(record))


class Simulation:
    def __init__(self, seed=0, start="2026-01-05T10:00:20Z"):
        self.random = Random(seed)
        self.loop = VirtualLoop(when(start))
        self.faults = Faults()
        self.server = Server(self.loop, self.random)
        self.audit = Audit(self)
        self.kubelet = Kubelet(self.loop, self.random, self.server)
        self.process = None
        self.alerts = []  # that reached their channel
        self.writes = 0  # that the operator sent
        self.by_operator = False  # whether the write that is being stored is one of them
        self.history = []
        self._violation = None
        self.server.listeners += [self._record, self.audit.changed, lambda *change: self.process.changed(*change)]

    def run(self, script):
        """Starts the operator and plays the coroutine. Raises the first Violation."""
        log, errors = logging.getLogger("headrace"), _Errors(self)
        log.addHandler(errors)
        propagates, log.propagate = log.propagate, False
        self.loop.set_exception_handler(self._unhandled)
        self.start()
        self._script = self.loop.create_task(script)
        try:
            self.loop.run_until_complete(self._script)
        except asyncio.CancelledError:
            raise self._violation from None
        finally:
            self._violation = self._violation or Violation("over", "")
            self.process.kill()
            while tasks := asyncio.all_tasks(self.loop):
                for task in tasks:
                    task.cancel()
                self.loop.run_until_complete(asyncio.wait(tasks))
            self.loop.close()
            log.removeHandler(errors)
            log.propagate = propagates

    def fail(self, invariant, detail):
        if self._violation is None:
            self._violation = Violation(invariant, f"{detail} (at {self.loop.now():%F %T.%f})")
            self.history.append((self.loop.now(), "VIOLATION", "", None, {"metadata": {"name": invariant}}))
            self._script.cancel()

    def _unhandled(self, loop, context):
        error = context.get("exception")
        self.fail("no error", "".join(traceback.format_exception(error)) if error else context["message"])

    def start(self):
        self.process = Process(self)

    def crash(self, downtime=0):
        if self.process.alive:
            self.process.kill()
            self.loop.call_later(_LONGEST_REQUEST + downtime, self._restart)

    def _restart(self):
        if self._violation is None:
            self.start()

    def serve(self, method, kind, *arguments):
        """A request of the operator's."""
        self.writes += method != "get"
        if kind == "Event":
            return {}
        self.by_operator = True
        try:
            return getattr(self.server, method)(kind, *arguments)
        finally:
            self.by_operator = False

    def apply(self, kind, name, spec=""):
        spec = fields(spec)
        if kind == "Job":
            spec = {"task": {"image": "busybox"}, **spec}
        body = {"apiVersion": labels.API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
        return self.server.create(kind, body)

    def status(self, kind, name):
        return self.server.get(kind, name)["status"]

    async def until(self, time):
        await asyncio.sleep((when(time) - self.loop.now()).total_seconds())

    async def check_wake_ups(self):
        """Waits for the operator to fall idle, and then asks whether it should have."""
        for _ in range(2000):
            if self.process.idle_seconds > 1:
                return rest.check_wake_ups(self)
            await asyncio.sleep(1.0007)
        self.fail("at rest", "the operator never falls idle")
        return await asyncio.sleep(0)

    def _record(self, kind, old, new):
        self.history.append((self.loop.now(), "operator" if self.by_operator else "cluster", kind, old, new))

    def fingerprint(self):
        """Of every write and its time."""
        return hashlib.sha256(json.dumps(self.history, default=str, sort_keys=True).encode()).hexdigest()[:16]

    def trace(self):
        for time, actor, kind, old, new in self.history:
            change = "deleted" if new is None else json.dumps(_difference(old or {}, new), ensure_ascii=False)
            yield f"{stamp(time)[11:19]}.{time:%f} {actor} {kind}/{(new or old)['metadata']['name']} {change}"


def _difference(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    keys = (key for key in {**old, **new} if key not in ("conditions", "managedFields", "recentRuns"))
    return {key: _difference(old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)}
