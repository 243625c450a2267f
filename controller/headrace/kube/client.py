"""Requests to the API server, as plain dicts.

The official client loads credentials; aiohttp sends the requests, at a third of the CPU of typed calls.
"""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import yaml
from kubernetes.aio import config as kube_config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject

from headrace.api import labels
from headrace.api.base import Json
from headrace.api.builtin import MAIN, Pod
from headrace.api.kinds import FIELD_SELECTORS, LABEL_SELECTORS
from headrace.api.meta import Object
from headrace.kube.errors import ApiError, ConfigError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_TIMEOUT = aiohttp.ClientTimeout(total=70, connect=10)  # the API server gives up on a request after 60 s
_STREAM_TIMEOUT = aiohttp.ClientTimeout(connect=10)
_PAGE = 500
_BUSY_RETRIES = 5


def path(kind: type[Object], namespace: str | None = None, name: str | None = None, sub: str | None = None) -> str:
    root = "/api/v1" if kind.API_VERSION == "v1" else f"/apis/{kind.API_VERSION}"
    parts = [*(("namespaces", namespace) if namespace else ()), kind.PLURAL, name, sub]
    return "/".join([root, *(quote(part, safe="") for part in parts if part)])


def selectors(kind: type[Object], label: str | None = None, field: str | None = None) -> dict[str, str]:
    """Query parameters. By default, those that narrow a built-in kind to the objects that concern Headrace."""
    chosen = {"labelSelector": label or LABEL_SELECTORS.get(kind), "fieldSelector": field or FIELD_SELECTORS.get(kind)}
    return {name: value for name, value in chosen.items() if value}


@dataclass
class Credentials:
    configuration: Any
    namespace: str  # the context's, or the pod's own
    context: str | None  # None inside a cluster
    impersonation: Sequence[tuple[str, str]] = ()  # headers

    @classmethod
    async def load(cls, context: str | None = None, kubeconfig: str | None = None) -> Self:
        """As kubectl does: the kubeconfig if there is one, else the pod's service account."""
        configuration = Configuration()
        files = kubeconfig or os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
        found = any(Path(file).expanduser().is_file() for file in files.split(os.pathsep))
        try:
            if not found and not (context or kubeconfig) and "KUBERNETES_SERVICE_HOST" in os.environ:
                kube_config.load_incluster_config(client_configuration=configuration)  # type: ignore[no-untyped-call]
                return cls(configuration, _POD_NAMESPACE.read_text().strip(), None)
            if not found:
                raise ConfigError(f"There is no kubeconfig at {files}. Set KUBECONFIG, or try: headrace sandbox up")
            loader = await kube_config.load_kube_config(files, context, configuration, persist_config=False)  # type: ignore[no-untyped-call]
        except (kube_config.ConfigException, OSError, yaml.YAMLError) as error:
            raise ConfigError(f"The kubeconfig cannot be used: {error}") from None
        current = loader.current_context
        namespace = current["context"].get("namespace") or "default"
        return cls(
            configuration, namespace, current["name"], _impersonation(loader._user.value if loader._user else {})
        )


def _impersonation(user: Json) -> list[tuple[str, str]]:
    """kubectl honours these fields of a kubeconfig's user, and the library drops them, which would widen its rights."""
    extra = user.get("as-user-extra") or {}
    return [
        *(
            (header, user[field])
            for field, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid"))
            if user.get(field)
        ),
        *(("Impersonate-Group", group) for group in user.get("as-groups") or ()),
        *((f"Impersonate-Extra-{quote(key, safe='')}", value) for key, values in extra.items() for value in values),
    ]


class Client:
    """Every method raises ApiError, also when the server cannot be reached."""

    def __init__(self, credentials: Credentials, kubeconfig: str | None, field_manager: str) -> None:
        self._credentials = credentials
        self._kubeconfig = kubeconfig
        self._field_manager = field_manager
        self.server: str = credentials.configuration.host.rstrip("/")
        self.namespace = credentials.namespace
        self.context = credentials.context
        self._session = self.new_session()

    @classmethod
    @asynccontextmanager
    async def connect(
        cls, context: str | None = None, kubeconfig: str | None = None, field_manager: str = labels.FIELD_MANAGER
    ) -> AsyncIterator[Self]:
        client = cls(await Credentials.load(context, kubeconfig), kubeconfig, field_manager)
        async with client._session:
            yield client

    def new_session(self, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()) -> aiohttp.ClientSession:
        """A session with this client's credentials, which the caller closes."""
        configuration = self._credentials.configuration
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=RESTClientObject(configuration).ssl_context),
            proxy=configuration.proxy,
            headers=[("User-Agent", self._field_manager), *self._credentials.impersonation],
            middlewares=(*middlewares, self._authenticate),
            read_bufsize=2**21,  # a watch event is one line, and can be this long
        )

    async def _authenticate(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> Any:
        async def signed() -> aiohttp.ClientResponse:
            configuration = self._credentials.configuration
            request.server_hostname = configuration.tls_server_name
            if token := await configuration.get_api_key_with_prefix("BearerToken", alias="authorization"):
                request.headers["Authorization"] = token
            return await send(request)

        response = await signed()
        if response.status != 401:
            return response
        response.release()  # a token from a credential plugin has run out
        self._credentials = await Credentials.load(self.context, self._kubeconfig)
        return await signed()

    @asynccontextmanager
    async def _open(self, method: str, url: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            for attempt in range(_BUSY_RETRIES + 1):
                async with self._session.request(method, self.server + url, **options) as response:
                    if response.status < 400:
                        yield response
                        return
                    if response.status != 429 or attempt == _BUSY_RETRIES:
                        raise ApiError.from_reply(response.status, await response.text(errors="replace"))
                    pause = response.headers.get("Retry-After", "")
                await asyncio.sleep(min(int(pause), 10) if pause.isdigit() else 1)
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or type(error).__name__
            raise ApiError(0, "Unreachable", f"The cluster at {self.server} did not answer: {cause}") from error

    async def request(
        self,
        method: str,
        url: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = "application/json",
    ) -> Json:
        if method in ("POST", "PUT", "PATCH"):
            query = {"fieldManager": self._field_manager, **(query or {})}
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": content_type}
        async with self._open(method, url, params=query, data=data, headers=headers, timeout=_TIMEOUT) as response:
            reply: Json = json.loads(await response.read())
        return reply

    async def get(self, kind: type[Object], namespace: str, name: str) -> Json:
        return await self.request("GET", path(kind, namespace, name))

    async def create(self, kind: type[Object], body: Json) -> Json:
        return await self.request("POST", path(kind, body["metadata"]["namespace"]), body)

    async def patch(
        self, kind: type[Object], namespace: str, name: str, patch: Json | list[Json], sub: str | None = None
    ) -> Json:
        """A dict is a merge patch, and a list a JSON patch."""
        content_type = f"application/{'json' if isinstance(patch, list) else 'merge'}-patch+json"
        return await self.request("PATCH", path(kind, namespace, name, sub), patch, content_type=content_type)

    async def delete(self, kind: type[Object], namespace: str, name: str, uid: str | None = None) -> Json:
        """Returns the object if it lingers, else it or a Status."""
        options = {"propagationPolicy": "Background", **({"preconditions": {"uid": uid}} if uid else {})}
        return await self.request("DELETE", path(kind, namespace, name), options)

    async def pages(
        self, kind: type[Object], namespace: str | None, query: Mapping[str, str] | None = None
    ) -> AsyncIterator[tuple[list[Json], str]]:
        """One consistent list, a page at a time, each with the list's resourceVersion. No namespace means all."""
        query = {**(selectors(kind) if query is None else query), "limit": str(_PAGE)}
        while True:
            page = await self.request("GET", path(kind, namespace), query=query)
            yield page["items"], page["metadata"]["resourceVersion"]
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    async def watch(
        self, kind: type[Object], namespace: str | None, version: str, query: Mapping[str, str] | None = None
    ) -> AsyncIterator[tuple[str, Json]]:
        """(ADDED | MODIFIED | DELETED | BOOKMARK, object) until the server hangs up. ApiError 410 means: list again."""
        query = {
            **(selectors(kind) if query is None else query),
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
        }
        async with self._open("GET", path(kind, namespace), params=query, timeout=_STREAM_TIMEOUT) as response:
            async for line in response.content:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError.from_reply(event["object"].get("code", 500), json.dumps(event["object"]))
                yield event["type"], event["object"]

    async def log(self, namespace: str, pod: str, **query: str) -> AsyncGenerator[bytes, None]:
        """A step's log, in chunks. `query` takes the API's options, such as follow="true" and tailLines="20"."""
        url, params = path(Pod, namespace, pod, "log"), {"container": MAIN, **query}
        async with self._open("GET", url, params=params, timeout=_STREAM_TIMEOUT) as response:
            async for chunk in response.content.iter_any():
                yield chunk
