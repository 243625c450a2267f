"""Puts the operator together, and runs it until it is told to stop."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path

from headrace.api import kinds, labels
from headrace.core.isolation import Renderer
from headrace.kube.client import Client
from headrace.kube.engine import Engine
from headrace.kube.errors import ApiError
from headrace.operator.channels import Channels
from headrace.operator.oracle import Oracle
from headrace.operator.scope import Scope
from headrace.operator.watches import Watches

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    namespaces: tuple[str, ...] = ()
    context: str | None = None
    kubeconfig: str | None = None
    plugin_namespace: str | None = None
    leader_elect: bool = False
    port: int | None = None
    channels: Path | None = None


async def serve(options: Options) -> None:
    async with Client.connect(options.context, options.kubeconfig, labels.OPERATOR_FIELD_MANAGER) as client:
        await _await_crds(client)
        own = client.namespace if client.context is None or not options.namespaces else None
        scope = Scope(options.namespaces, options.plugin_namespace or own)
        renderer, channels = Renderer(), Channels(options.channels)
        engine = Engine(client, Oracle(client, renderer, channels), home=scope.home, serves=scope.serves)
        watches, stop = Watches(client, engine.cache, scope), asyncio.Event()
        engine.store.set_channels(channels.names())

        async def act() -> None:
            await watches.listed.wait()
            _log.info("Operator is ready, serving %s", ", ".join(scope.patterns) or "all namespaces")
            await asyncio.gather(engine.run(), channels.follow(engine.store.set_channels))

        acting = asyncio.create_task(act())
        acting.add_done_callback(lambda _: stop.set())

        async def wind_down() -> None:
            acting.cancel()
            await asyncio.wait([acting])
            await renderer.close()

        await watches.run(stop, wind_down)
        if acting.done() and not acting.cancelled():
            acting.result()


async def _await_crds(client: Client) -> None:
    """Kopf looks for the kinds once, and a chart installs the CRDs and the operator together."""
    wanted, told = {kind.PLURAL for kind in kinds.RESOURCES}, False
    while True:
        groups = {group["name"] for group in (await client.request("GET", "/apis"))["groups"]}
        try:
            served = (await client.request("GET", f"/apis/{labels.API_VERSION}"))["resources"]
        except ApiError as error:
            if error.code != 404:
                raise
            served = []
        if labels.GROUP in groups and wanted <= {resource["name"] for resource in served}:
            return
        if not told:
            _log.warning("Waiting for Headrace's CRDs. Install them with: headrace crds | kubectl apply -f -")
            told = True
        await asyncio.sleep(1)
