"""Kopf looks for the kinds once, and a chart installs the CRDs and the operator together."""

import asyncio
import logging

from headrace.api import kinds, labels
from headrace.kube.client import Client
from headrace.kube.errors import ApiError

_log = logging.getLogger(__name__)

_MISSING = "Waiting for Headrace's CRDs. Install them with: headrace crds | kubectl apply -f -"


async def await_crds(client: Client, *, patient: bool = False) -> None:
    """Unless `patient`, raises ApiError if the cluster cannot be reached or refuses the credentials."""
    told = None
    while True:
        try:
            if await _served(client):
                return
            obstacle = _MISSING
        except ApiError as error:
            if error.code < 429 and not patient:
                raise
            obstacle = f"Waiting for the API server: {error}"
        if told != (told := obstacle):
            _log.warning("%s", obstacle)
        await asyncio.sleep(1)


async def _served(client: Client) -> bool:
    if labels.GROUP not in {group["name"] for group in (await client.request("GET", "/apis"))["groups"]}:
        return False
    try:
        resources = (await client.request("GET", f"/apis/{labels.API_VERSION}"))["resources"]
    except ApiError as error:
        if error.code != 404:
            raise
        return False
    return {kind.PLURAL for kind in kinds.RESOURCES} <= {resource["name"] for resource in resources}
