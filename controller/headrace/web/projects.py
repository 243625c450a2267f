"""The namespaces that pages are looking at. Each is listed once and then watched, however many tabs show it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from headrace.kube.client import Client
from headrace.views.live import Live, follow

_LINGER_SECONDS = 300


class Projects:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._lives: dict[str, asyncio.Future[Live]] = {}
        self._users: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def use(self, namespace: str) -> AsyncIterator[Live]:
        """Raises ApiError if it cannot be listed. The next call then tries again."""
        if namespace not in self._lives:
            self._lives[namespace] = asyncio.get_running_loop().create_future()
            task = asyncio.create_task(self._keep(namespace))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._users[namespace] += 1
        try:
            yield await asyncio.shield(self._lives[namespace])
        finally:
            self._users[namespace] -= 1

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep(self, namespace: str) -> None:
        future = self._lives[namespace]
        try:
            async with follow(self._client, namespace) as live:
                future.set_result(live)
                await asyncio.sleep(_LINGER_SECONDS)
                while self._users[namespace]:
                    await asyncio.sleep(_LINGER_SECONDS)
                del self._lives[namespace]
        except Exception as error:
            del self._lives[namespace]
            future.set_exception(error)
            future.exception()  # or asyncio logs it, if every page that asked has gone
