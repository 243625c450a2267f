"""The `http` hook: calls an endpoint once, or waits until it gives the expected answer."""

import json
import re
import time
from contextlib import suppress
from urllib.parse import urlsplit

import requests

from headrace.plugins.errors import TaskError
from headrace.plugins.report import Result
from headrace.plugins.step import Step

_BODY_BYTES = 1 << 20


def run(step: Step) -> Result:
    request = _request(step)
    expected = step.names("EXPECT_STATUS") or ["2xx"]
    if not all(re.fullmatch(r"[1-5](\d\d|xx)", status) for status in expected):
        raise TaskError(f"EXPECT_STATUS is {step.get('EXPECT_STATUS')!r}. Set it like 200, 204 or 2xx.")
    # A webhook's path is often its secret, so messages name only the host.
    call = f"{request.method} {urlsplit(request.url or '').netloc.rpartition('@')[2]}"
    wait, interval = step.count("WAIT_SECONDS", 0), max(step.count("INTERVAL_SECONDS", 10), 1)
    deadline, reported = time.monotonic() + wait, ""
    with requests.Session() as session:
        while True:
            status, problem = _attempt(step, session, request, expected)
            if not problem:
                print(f"{call} answered {status}.")
                return Result(outputs={"httpStatus": status})
            left = deadline - time.monotonic()
            if left <= 0:
                raise TaskError(f"{call} {problem}" + (f", still after {wait} s." if wait else "."))
            if problem != reported:
                print(f"Waiting: {call} {problem}.")
            reported = problem
            time.sleep(min(interval, left))


def _request(step: Step) -> requests.PreparedRequest:
    url = step.require("URL", "the endpoint, such as https://api.example.com/refresh")
    has_file = bool(step.get("BODY_FILE"))
    body = step.asset("BODY_FILE", "").read_bytes() if has_file else step.env.get("BODY", "").encode()
    headers = requests.structures.CaseInsensitiveDict[str]()
    if body:
        headers["Content-Type"] = "text/plain; charset=utf-8"
        with suppress(ValueError):
            json.loads(body)
            headers["Content-Type"] = "application/json"
    for name in step.env:
        if name.startswith("HEADER_"):
            value = step.get(name)
            if not (value.isascii() and value.isprintable()):
                raise TaskError(f"{name} has a line break or a character outside ASCII, which a header cannot carry.")
            headers[name.removeprefix("HEADER_").replace("_", "-").title()] = value
    method = step.choice("METHOD", *(("post", "get") if body else ("get", "post")), "put", "patch", "delete", "head")
    with suppress(ValueError):
        if urlsplit(url).scheme in ("http", "https"):
            return requests.Request(method.upper(), url, headers, data=body).prepare()
    raise TaskError("URL is not a web address. Write it like https://api.example.com/refresh.")


def _attempt(
    step: Step, session: requests.Session, request: requests.PreparedRequest, expected: list[str]
) -> tuple[int, str]:
    """The status, and what is wrong with the answer, if anything."""
    timeout = max(step.count("TIMEOUT_SECONDS", 30), 1)
    options = session.merge_environment_settings(request.url, {}, True, None, None)
    try:
        # A redirect would turn a POST into a GET, or take the headers to another host.
        with session.send(request, timeout=timeout, allow_redirects=False, **options) as response:
            status, body = response.status_code, b""
            for piece in response.iter_content(1 << 16):
                body += piece
                if len(body) >= _BODY_BYTES:
                    break
    except requests.Timeout:
        return 0, f"did not answer within {timeout} s"
    except requests.RequestException as error:
        cause: BaseException = error
        while cause.__context__:  # The outer errors quote the whole URL.
            cause = cause.__context__
        return 0, f"failed: {cause}"
    text = body.decode(errors="replace")
    if str(status) not in expected and f"{status // 100}xx" not in expected:
        return status, f"answered {status}, not {' or '.join(expected)}: {text[:200]!r}"
    if step.get("EXPECT_TEXT") not in text:
        return status, f"answered without {step.get('EXPECT_TEXT')!r}: {text[:200]!r}"
    return status, ""
