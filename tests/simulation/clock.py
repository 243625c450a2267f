"""An event loop whose time jumps to the next timer, so that nothing ever waits."""

import asyncio
from datetime import UTC, datetime, timedelta


def stamp(time):
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def when(text):
    return datetime.fromisoformat(text)


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self, start):
        super().__init__()
        self.start = start
        self._elapsed = 0.0
        self._selector = self
        self._clock_resolution = 1e-7  # which a float still holds after years

    def time(self):
        return self._elapsed

    def now(self):
        return self.start.astimezone(UTC) + timedelta(seconds=self._elapsed)

    def select(self, timeout):
        assert timeout is not None, "every task waits, and no timer is set"
        self._elapsed += timeout

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass
