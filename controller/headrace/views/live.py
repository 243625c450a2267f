"""Snapshots and single objects from a cluster, read once or kept up to date."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from headrace.api.kinds import T
from headrace.api.meta import Key, Object
from headrace.core.problem import Absent
from headrace.kube.errors import ApiError
from headrace.views.snapshot import DEFINITIONS, EXECUTIONS, Snapshot, not_found

if TYPE_CHECKING:
    from headrace.kube.client import Client

Kinds = Sequence[type[Object]]
Query = Mapping[str, str] | None
EVERYTHING: Kinds = (*DEFINITIONS, *EXECUTIONS)
_PAUSE_SECONDS = 1
_RENEW_SECONDS = 120  # a connection can die with no word, as when a laptop sleeps


async def load(client: "Client", namespace: str, kinds: Kinds = EVERYTHING, query: Query = None) -> Snapshot:
    snapshot = Snapshot(namespace)
    await _fill(client, snapshot, kinds, query)
    return snapshot


async def load_all(client: "Client", kinds: Kinds = EVERYTHING) -> list[Snapshot]:
    """One for each namespace that holds something of these kinds."""
    snapshots: dict[str, Snapshot] = {}
    for kind in kinds:
        async for items, _ in client.pages(kind, None):
            for body in items:
                namespace = body["metadata"]["namespace"]
                if namespace not in snapshots:
                    snapshots[namespace] = Snapshot(namespace)
                snapshots[namespace].receive(kind, body)
    return [snapshots[namespace] for namespace in sorted(snapshots)]


async def look_up(client: "Client", namespace: str, name: str, kinds: Sequence[type[T]]) -> list[T]:
    """As `Snapshot.named`, with a request for each kind instead of a list."""
    snapshot = await load(client, namespace, kinds, _by_name(name))
    if snapshot.store.objects:
        return snapshot.named(name, kinds)
    known = [
        body["metadata"]["name"] for kind in kinds async for page, _ in client.pages(kind, namespace) for body in page
    ]
    raise not_found(name, kinds, namespace, known)


class Live:
    """A snapshot that watches keep up to date. Read it between awaits."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._errors: dict[type[Object], ApiError] = {}
        self._changed = asyncio.Event()

    @property
    def error(self) -> ApiError | None:
        """Set while a watch is down, and the snapshot may be stale. Watches are tried again without end."""
        return next(iter(self._errors.values()), None)

    async def changed(self, since: int) -> int:
        """Waits until `snapshot.version` is past `since`, and returns it. A change of `error` counts too."""
        while self.snapshot.version <= since:
            await self._changed.wait()
        return self.snapshot.version

    def _announce(self, kind: type[Object], error: ApiError | None = None) -> None:
        self.snapshot.version += (kind in self._errors) != (error is not None)
        self._errors.pop(kind, None)
        if error:
            self._errors[kind] = error
        self._changed.set()
        self._changed = asyncio.Event()

    async def _watch(self, client: "Client", kind: type[Object], query: Query, version: str | None) -> None:
        snapshot = self.snapshot
        while True:
            try:
                if version is None:
                    version = await _relist(client, snapshot, kind, query)
                    self._announce(kind)
                async with asyncio.timeout(_RENEW_SECONDS):
                    async for event, body in client.watch(kind, snapshot.namespace, version, query):
                        version = body["metadata"]["resourceVersion"]
                        if event == "DELETED":
                            snapshot.forget(Key(kind.KIND, snapshot.namespace, body["metadata"]["name"]), int(version))
                        elif event != "BOOKMARK":
                            snapshot.receive(kind, body)
                        self._announce(kind)
            except TimeoutError:
                continue
            except ApiError as error:
                version = None
                if error.code != 410:
                    self._announce(kind, error)
                    await asyncio.sleep(_PAUSE_SECONDS)


@asynccontextmanager
async def follow(
    client: "Client", namespace: str, kinds: Kinds = EVERYTHING, query: Query = None
) -> AsyncIterator[Live]:
    """Raises ApiError if the first list fails."""
    live = Live(Snapshot(namespace))
    versions = await _fill(client, live.snapshot, kinds, query)
    tasks = [asyncio.create_task(live._watch(client, kind, query, version)) for kind, version in versions.items()]
    try:
        yield live
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def changes(client: "Client", obj: T) -> AsyncGenerator[T, None]:
    """The object now, and after each change. Raises Absent when it is deleted. Use it with `aclosing`."""
    async with follow(client, obj.namespace, [type(obj)], _by_name(obj.name)) as live:
        while True:
            seen, now = live.snapshot.version, live.snapshot.get(type(obj), obj.name)
            if live.error and live.error.code in (401, 403):
                raise live.error
            if now is None or now.uid != obj.uid:
                raise Absent("Deleted", f"{obj.KIND} {obj.name} was deleted.")
            yield now
            await live.changed(seen)


async def _fill(client: "Client", snapshot: Snapshot, kinds: Kinds, query: Query) -> dict[type[Object], str]:
    """The resourceVersion of each kind's list. A forbidden kind is left out and noted, unless all are forbidden."""
    replies = await asyncio.gather(*(_relist(client, snapshot, kind, query) for kind in kinds), return_exceptions=True)
    versions = {kind: reply for kind, reply in zip(kinds, replies, strict=True) if isinstance(reply, str)}
    for kind, reply in zip(kinds, replies, strict=True):
        if isinstance(reply, ApiError) and reply.code == 403 and versions:
            snapshot.forbidden[kind.KIND] = reply
        elif isinstance(reply, BaseException):
            raise reply
    return versions


async def _relist(client: "Client", snapshot: Snapshot, kind: type[Object], query: Query) -> str:
    gone = {key for key in snapshot.store.objects if key.kind == kind.KIND}
    version = "0"
    async for items, version in client.pages(kind, snapshot.namespace, query):  # noqa: B007
        for body in items:
            snapshot.receive(kind, body)
            gone.discard(Key(kind.KIND, snapshot.namespace, body["metadata"]["name"]))
    for key in gone:
        snapshot.forget(key, int(version))
    return version


def _by_name(name: str) -> dict[str, str]:
    escaped = name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    return {"fieldSelector": f"metadata.name={escaped}"}
