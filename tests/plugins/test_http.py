import base64

import pytest

from tests.plugins import servers

pytestmark = pytest.mark.server


def answers(*replies):
    """Each request gets the next reply, and the last one repeats."""
    queue = list(replies)
    return servers.http(lambda request: queue.pop(0) if len(queue) > 1 else queue[0])


def test_a_call_with_a_body_and_headers(duck):
    with answers((204, "")) as (url, requests):
        settings = {"URL": f"{url}/refresh?a=1", "HEADER_X_API_KEY": "hunter2\n", "BODY_FILE": "body.json"}
        assert duck.run("http", {"body.json": '{"name": "Zoë"}'}, **settings).result == {"outputs": {"httpStatus": 204}}
        duck.run("http", URL=url.replace("://", "://etl:a%2Fb@"), METHOD="delete")
    post, delete = requests
    assert (post.command, post.path, post.body) == ("POST", "/refresh?a=1", '{"name": "Zoë"}')
    assert (post.headers["Content-Type"], post.headers["X-Api-Key"]) == ("application/json", "hunter2")
    assert (delete.command, delete.headers["Authorization"]) == (
        "DELETE",
        f"Basic {base64.b64encode(b'etl:a/b').decode()}",
    )


def test_waiting_ends_with_the_expected_answer(duck):
    with answers((503, ""), (200, "running"), (200, "is done")) as (url, requests):
        duck.run("http", URL=url, WAIT_SECONDS="60", INTERVAL_SECONDS="1", EXPECT_TEXT="done")
        assert len(requests) == 3
        assert "answered without 'other'" in duck.attempt("http", URL=url, WAIT_SECONDS="1", EXPECT_TEXT="other").error


def test_a_failure_shows_the_answer_and_no_secret(duck):
    with answers((401, "bad token hunter2a")) as (url, requests):
        settings = {"URL": f"{url}/hooks/hunter2b", "HEADER_AUTHORIZATION": "Bearer hunter2a"}
        refused = duck.attempt("http", **settings)
        assert "answered 401, not 2xx: 'bad token ***'" in refused.error
        assert len(requests) == 1
        duck.run("http", **settings, EXPECT_STATUS="200, 4xx")
    with servers.http(lambda request: None) as (url, _):
        dropped = duck.attempt("http", URL=f"{url}/hooks/hunter2b")
    assert "closed connection" in dropped.error
    assert "hunter2" not in refused.log + dropped.log


def test_a_redirect_is_not_followed(duck):
    with answers((302, "", {"Location": "/elsewhere"})) as (url, requests):
        assert "answered 302" in duck.attempt("http", URL=url, BODY="x").error
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"URL": "/refresh"}, "not a web address"),
        ({"HEADER_X_NOTE": "a\r\nb"}, "HEADER_X_NOTE has a line break"),
        ({"EXPECT_STATUS": "ok"}, "Set it like 200"),
        ({"WAIT_SECONDS": "5m"}, "a whole number"),
        ({"RUN_ACTION": "Drop"}, "has no action Drop"),
    ],
)
def test_bad_settings_call_nothing(duck, settings, words):
    with answers((200, "")) as (url, requests):
        assert words in duck.attempt("http", **{"URL": url} | settings).error
    assert requests == []
