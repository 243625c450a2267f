"""Stands between one operator and the sandbox's API server, and breaks what the test tells it to."""

import asyncio
import json
import ssl
import threading
from contextlib import suppress
from typing import NamedTuple

import aiohttp
import yaml
from aiohttp import web


class Call(NamedTuple):
    method: str
    path: str
    watch: bool

    @property
    def writes(self):
        return self.method != "GET" and "/leases" not in self.path


class Proxy:
    """`before(call)` may return a status, to refuse the call. So may `after(call)`, once the server has acted on it."""

    def __init__(self, cluster):
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        self._server = config["clusters"][0]["cluster"]["server"]
        self._token = config["users"][0]["user"]["token"]
        self._tls = ssl.create_default_context(cafile=cluster.folder / "pki/tls.crt")
        self.before = self.after = lambda call: None
        self.silent = False  # as when packets are dropped
        self.calls = []
        self._watches = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        port = self._do(self._start())
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{port}"}
        config["users"][0]["user"] = {"token": "added-by-the-proxy"}
        path = cluster.scratch / f"proxy.{port}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        self.flag = f"--kubeconfig={path}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._do(self._runner.cleanup())
        self._do(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def watched(self):
        return [call.path for call, _ in list(self._watches.values())]

    def end_watches(self, plural="", error=None):
        """Hang up, after an ERROR event with that code if there is one."""

        async def end():
            for response, (call, upstream) in list(self._watches.items()):
                if call.path.endswith(plural):
                    if error:
                        await response.write(json.dumps({"type": "ERROR", "object": _status(error)}).encode() + b"\n")
                    upstream.close()

        self._do(end())

    def _do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls, limit=0), read_bufsize=2**21
        )
        self._runner = web.ServerRunner(web.Server(self._serve, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self._runner.addresses[0][1]

    async def _pass(self):
        while self.silent:
            await asyncio.sleep(0.1)

    async def _serve(self, request):
        call, body = Call(request.method, request.path, "watch" in request.query), await request.read()
        self.calls.append(call)
        await self._pass()
        if code := self.before(call):
            return _refusal(code)
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": request.content_type if body else "application/json",
        }
        try:
            upstream = await self._session.request(
                call.method, self._server + request.raw_path, data=body or None, headers=headers
            )
        except aiohttp.ClientError:
            return _refusal(502)
        async with upstream:
            if code := self.after(call):
                return _refusal(code)
            response = web.StreamResponse(status=upstream.status, headers={"Content-Type": upstream.content_type})
            try:
                with suppress(aiohttp.ClientError, ConnectionError):
                    await response.prepare(request)
                    if call.watch:
                        self._watches[response] = call, upstream
                    async for line in upstream.content:
                        await self._pass()
                        await response.write(line)
            finally:
                self._watches.pop(response, None)
            return response


def _status(code):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": f"injected {code}"}


def _refusal(code):
    return web.json_response(_status(code), status=code, headers={"Retry-After": "1"} if code == 429 else None)
