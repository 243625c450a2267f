"""Keeps other sites, and other users of this machine, from acting with the person's cluster rights.

The token travels in a header that only the page's own script can set. There is no cookie for a browser to attach by
itself, or to hand to another port of this machine.
"""

import secrets

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

PROTOCOL = "headrace"  # a browser's WebSocket can set no header but its protocols: this one, then the token

_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def protect(app: web.Application, token: str, api: web.Application) -> None:
    """Only `api` needs the token: the rest of `app` is the same files for everyone."""
    app.middlewares.append(_same_origin)
    app.on_response_prepare.append(_add_headers)
    api.middlewares.append(_needs(token))


@web.middleware
async def _same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A site can point its own name at 127.0.0.1. Any port will do, since an SSH tunnel may change it.
    host = request.headers.get(hdrs.HOST, "")
    if host.partition(":")[0] not in _LOOPBACK:
        raise web.HTTPForbidden(text="This page answers only at 127.0.0.1 and localhost.")
    if request.headers.get(hdrs.ORIGIN, f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="This page does not answer other sites.")
    return await handler(request)


def _needs(token: str) -> Middleware:
    wanted = {hdrs.AUTHORIZATION: f"Bearer {token}", hdrs.SEC_WEBSOCKET_PROTOCOL: f"{PROTOCOL}, {token}"}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        for header, value in wanted.items():
            if secrets.compare_digest(request.headers.get(header, "").encode(errors="replace"), value.encode()):
                return await handler(request)
        raise web.HTTPUnauthorized(text="Open the link that headrace ui printed when it started.")

    return check


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers[hdrs.CACHE_CONTROL] = "no-cache" if isinstance(response, web.FileResponse) else "no-store"
