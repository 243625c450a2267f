"""Kopf watches every kind, through handlers that only pass events on to the cache.

Kopf has no signal for "all listed", and after a gap never reports what was deleted in it. So the requests of its
session are observed. When Kopf lists, it is given an empty list, which only fixes where its watch starts, and the cache
then lists for itself: once, in pages, and without the cost of a handler call for each object.
"""

import asyncio
import itertools
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import kopf

from headrace.api import kinds, labels
from headrace.api.meta import Object
from headrace.api.plugin import Plugin
from headrace.kube.cache import Cache
from headrace.kube.client import Client, path
from headrace.kube.errors import ApiError
from headrace.operator.scope import Scope

_log = logging.getLogger(__name__)

_NO_OBJECT = "metadata.name=headrace-lists-for-itself"
_RENEWAL = 60  # seconds after which the API server ends a watch, and a live one starts again
_DEAD = 4 * _RENEWAL


class Stream(NamedTuple):
    kind: type[Object]
    namespace: str | None

    def __str__(self) -> str:
        return path(self.kind, self.namespace)


class Watches:
    def __init__(self, client: Client, cache: Cache, scope: Scope) -> None:
        self._client, self._cache, self._scope = client, cache, scope
        streams = [Stream(kind, namespace) for kind in kinds.KINDS.values() for namespace in scope.watched]
        self._by_path = {str(stream): stream for stream in streams}
        self._stale = {stream: asyncio.Event() for stream in streams}
        # Kopf would watch every kind in a namespace, and in the operator's own only Plugins may be read.
        apart = scope.home and not {None, scope.home} & set(scope.watched)
        self._home = Stream(Plugin, scope.home) if apart else None
        self._unlisted = {*streams, *filter(None, [self._home])}
        self._renewed = dict.fromkeys(self._unlisted, time.monotonic())
        self.listed = asyncio.Event()

    def dead(self) -> list[Stream]:
        return [stream for stream, renewed in self._renewed.items() if time.monotonic() - renewed > _DEAD]

    async def run(self, stop: asyncio.Event, on_exit: Callable[[], Awaitable[None]]) -> None:
        """Returns on SIGINT, SIGTERM or `stop`, after `on_exit`."""
        helpers = [asyncio.create_task(self._keep_listed(stream)) for stream in self._stale]
        helpers += [asyncio.create_task(self._follow(self._home))] if self._home else []
        os.environ.setdefault("POD_ID", labels.OPERATOR_FIELD_MANAGER)  # else Kopf needs a passwd entry
        namespaces = [namespace for namespace in self._scope.watched if namespace]
        try:
            await kopf.operator(
                registry=self._registry(on_exit),
                settings=_settings(),
                standalone=True,
                clusterwide=not namespaces,
                namespaces=namespaces,
                stop_flag=stop,
            )
        finally:
            for helper in helpers:
                helper.cancel()

    def _registry(self, on_exit: Callable[[], Awaitable[None]]) -> kopf.OperatorRegistry:
        registry = kopf.OperatorRegistry()

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            session = self._client.new_session([self._observe])
            return kopf.AiohttpSession(server=self._client.server, aiohttp_session=session)

        @kopf.on.cleanup(registry=registry)
        async def cleanup(**_: Any) -> None:
            await on_exit()

        def watch(kind: type[Object]) -> None:
            @kopf.on.event(kind.API_VERSION, kind.PLURAL, id=kind.KIND, registry=registry)
            async def pass_on(event: Any, **_: Any) -> None:
                self._cache.event(kind, event["type"], event["object"])

        for kind in kinds.KINDS.values():
            watch(kind)
        return registry

    async def _observe(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        prefix = urlsplit(self._client.server).path.rstrip("/")
        stream = self._by_path.get(request.url.path.removeprefix(prefix))
        watching = "watch" in request.url.query
        if stream and not watching:
            request.url = request.url.update_query(fieldSelector=_NO_OBJECT)
        response = await send(request)
        if stream and response.ok:
            self._renewed[stream] = time.monotonic()
            if not watching:
                self._stale[stream].set()
        return response

    async def _keep_listed(self, stream: Stream) -> None:
        while await self._stale[stream].wait():
            self._stale[stream].clear()
            await self._list(stream)

    async def _list(self, stream: Stream) -> int:
        while True:
            try:
                version = await self._cache.relist(*stream, self._client.pages(*stream))
            except ApiError as error:
                _log.warning("Cannot list %s: %s", stream, error)
                await asyncio.sleep(2)
            else:
                self._unlisted.discard(stream)
                if not self._unlisted:
                    self.listed.set()
                return version

    async def _follow(self, stream: Stream) -> None:
        while True:
            version = await self._list(stream)
            self._renewed[stream] = time.monotonic()
            with suppress(ApiError, TimeoutError):
                async with asyncio.timeout(_RENEWAL):
                    async for type, body in self._client.watch(*stream, str(version)):
                        if type != "BOOKMARK":
                            self._cache.event(stream.kind, type, body)
            await asyncio.sleep(1)


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.queueing.idle_timeout = 0.5
    settings.queueing.exit_timeout = 0.1
    settings.networking.connect_timeout = 10
    settings.networking.error_backoffs = itertools.repeat(1)  # a watch that gives up never starts again
    settings.watching.server_timeout = _RENEWAL
    settings.watching.reconnect_backoff = 0.5
    for kind, selector in kinds.LABEL_SELECTORS.items():
        settings.watching.label_selectors[kind.API_VERSION, kind.PLURAL] = selector
    for kind, selector in kinds.FIELD_SELECTORS.items():
        settings.watching.field_selectors[kind.API_VERSION, kind.PLURAL] = selector
    return settings
