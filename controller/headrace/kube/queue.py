"""The work queue. A key is in it once at most, and is never worked on twice at a time.

Keys queue in lanes that take turns, so the thousands of nodes of one DagRun do not stand in front of another's.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Mapping

from headrace.api.meta import Key


class WorkQueue:
    def __init__(self, lane_of: Callable[[Key], Hashable], delays: Mapping[str, float]) -> None:
        """`delays` gives the kinds whose keys wait some seconds before they line up."""
        self._delays = delays
        self._lane_of = lane_of
        self._lanes: dict[Hashable, deque[Key]] = {}
        self._turns: deque[Hashable] = deque()
        self._waiting: set[Key] = set()
        self._taken: set[Key] = set()
        self._resting: set[Key] = set()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._available = asyncio.Semaphore(0)

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._taken)

    def add(self, key: Key) -> None:
        if key not in self._waiting:
            self._waiting.add(key)
            if key not in self._taken and key not in self._resting:
                self._resume_after(key, self._delays.get(key.kind, 0))

    def add_after(self, key: Key, seconds: float | None) -> None:
        """Replaces the key's timer."""
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if seconds is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(seconds, self._ring, key)

    async def take(self) -> Key:
        await self._available.acquire()
        lane = self._turns.popleft()
        key = self._lanes[lane].popleft()
        if self._lanes[lane]:
            self._turns.append(lane)
        else:
            del self._lanes[lane]
        self._waiting.remove(key)
        self._taken.add(key)
        return key

    def done(self, key: Key, rest: float = 0) -> None:
        """The key is not handed out again for `rest` seconds."""
        self._taken.remove(key)
        self._resume_after(key, rest)

    def _resume_after(self, key: Key, seconds: float) -> None:
        if seconds > 0:
            self._resting.add(key)
            asyncio.get_running_loop().call_later(seconds, self._resume, key)
        else:
            self._resume(key)

    def _ring(self, key: Key) -> None:
        del self._timers[key]
        self.add(key)

    def _resume(self, key: Key) -> None:
        self._resting.discard(key)
        if key in self._waiting:
            self._line_up(key)

    def _line_up(self, key: Key) -> None:
        lane = self._lane_of(key)
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            self._turns.append(lane)
        self._lanes[lane].append(key)
        self._available.release()
