"""The operator as a local process, from the working tree."""

import os
import signal
import subprocess
import sys
import time

from tests.support.project import TIMEOUT

READY = "Operator is ready"


class Operator:
    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace
        self.log_path = cluster.scratch / f"operator.{namespace.strip('*')}.{time.monotonic_ns()}.log"
        self.command = (sys.executable, "-m", "headrace")
        self.process = None

    def start(self, *flags, env=None, wait=True):
        """Start it, for the first time or again, and by default wait until it is ready."""
        assert not self.running, "the operator is already running"
        seen = self.log().count(READY)
        # setpriv: it must not outlive a test run that is killed.
        command = ["setpriv", "--pdeathsig=KILL", *self.command, "operator", "-n", self.namespace]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, flags)],
                env={**os.environ, **self.cluster.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + TIMEOUT
        while wait and self.log().count(READY) == seen:
            assert self.running and time.monotonic() < deadline, f"the operator did not start:\n{self.log()[-4000:]}"
            time.sleep(0.1)
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def stop(self):
        """SIGTERM. Returns the exit code."""
        return self._end(signal.SIGTERM)

    def kill(self):
        """kill -9."""
        return self._end(signal.SIGKILL)

    def log(self):
        """Of every start so far."""
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def _end(self, signal_number):
        if self.process is None:
            return None
        self.process.send_signal(signal_number)
        return self.process.wait(TIMEOUT)
