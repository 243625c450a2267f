"""Who gets an answer from `headrace ui`, and what a wrong request is told."""

import socket

import pytest
import urllib3

from tests.web.driver import Server, job

pytestmark = pytest.mark.server
API = "/api/namespaces/default"


def ask(server, path, body=None, **headers):
    headers = {name: value for name, value in {"Authorization": f"Bearer {server.token}", **headers}.items() if value}
    pool = urllib3.HTTPConnectionPool("127.0.0.1", server.port, retries=False)
    return pool.request("GET" if body is None else "POST", path, json=body, headers=headers)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through an SSH tunnel
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer \xe9"}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_the_page_itself_is_answered(server, headers, status):
    for path in ("/api/session", f"{API}/assets"):
        assert ask(server, path, **headers).status == status


def test_nothing_is_started_or_streamed_without_the_token(server, bare_project):
    api = f"/api/namespaces/{bare_project.namespace}"
    assert ask(server, f"{api}/runs/JobRun", {"job": "orders"}, Authorization=None).status == 401
    assert ask(server, f"{api}/changes", Authorization=None, **{"Sec-WebSocket-Protocol": "headrace, x"}).status == 401
    assert bare_project.list("JobRun") == []


def test_every_reply_has_the_policy_and_no_file_outside_is_served(server):
    for path in ("/", "/static/main.js", "/api/session", "/missing"):
        policy = ask(server, path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    for path in ("/static/%2e%2e/guard.py", "/static/..%2fguard.py", "/static/"):
        assert ask(server, path).status in (403, 404)
    assert server.token.encode() not in ask(server, "/").data


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/assets?offset=-1", None, 400, "offset: Input should be greater"),
        ("/runs?since=yesterday", None, 400, "since: "),
        ("/days?timeZone=Mars/Olympus", None, 400, "timeZone: "),
        ("/definitions/Job/nope", None, 404, "There is no Job named nope"),
        ("/definitions/Secret/nope", None, 404, "The kind must be one of Job, Dag"),
        ("/plan", {"select": ["a++"]}, 400, "selector 'a++'"),
        ("/ticks", {"cron": "61 * * * *"}, 400, "The schedule cannot be used"),
        ("/ticks", {"cron": "@daily", "timeZone": "Berlin"}, 400, "Europe/Berlin"),
        ("/runs/DagRun", {}, 400, "set exactly one of dag, select"),
        ("/edits/apply", {"operation": "Create", "kind": "Dag", "name": "a", "spec": {"selct": ["a"]}}, 400, "selct"),
    ],
)
def test_a_wrong_request_is_told_why(server, path, body, status, words):
    response = ask(server, API + path, body)
    assert (response.status, response.headers["Content-Type"]) == (status, "text/plain; charset=utf-8")
    assert words in response.data.decode()


def test_the_server_refuses_to_change_what_git_manages_or_what_has_changed(server, bare_project):
    def edit(meta):
        change = {"operation": "Update", "kind": "Job", "spec": {"owner": "me"}}
        version = {field: meta[field] for field in ("name", "uid", "generation")}
        return ask(server, f"/api/namespaces/{bare_project.namespace}/edits/apply", change | version).data.decode()

    managed, seen = bare_project.apply(job("a", labels={"kustomize.toolkit.fluxcd.io/name": "shop"}), job("b"))
    bare_project.apply(job("b", "owner: you"))
    assert "Flux (shop) manages Job a" in edit(managed["metadata"])
    assert "has changed since you opened it" in edit(seen["metadata"])
    assert [each["spec"].get("owner") for each in bare_project.list("Job")] == [None, "you"]


def test_it_opens_on_a_job_and_explains_what_stops_it(bare_project):
    bare_project.apply(job("orders"))
    with Server(bare_project.env, "orders") as server:
        assert server.link.startswith(f"{server.origin}/#/{bare_project.namespace}/jobs/orders?token=")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = bare_project.headrace("ui", "--no-browser", "--port", port, check=False)
    assert done.returncode == 1
    assert f"Port {port} cannot be used" in done.stderr and "Traceback" not in done.stderr
