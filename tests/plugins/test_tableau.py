"""Through tableauserverclient, against a stand-in for the few calls that a refresh makes. No real Tableau is tried."""

from urllib.parse import urlsplit

import pytest

from tests.plugins import servers

pytestmark = pytest.mark.server

SOURCES = "".join(
    f'<datasource id="{id}" name="{name}"><project id="p-{project}" name="{project}"/></datasource>'
    for id, name, project in [
        ("d1", "Orders", "Finance"),
        ("d2", "Orders", "Drafts"),
        ("d3", "P&amp;L, daily", "Finance"),
    ]
)


def tableau(finish_code=0):
    def answer(request):
        path, status = urlsplit(request.path).path.lower(), 200
        if path.endswith("/serverinfo"):
            body = '<serverInfo><productVersion build="1">2025.1</productVersion>'
            body += "<restApiVersion>3.25</restApiVersion></serverInfo>"
        elif path.endswith("/auth/signin") and 'personalAccessTokenSecret="hunter2"' in request.body:
            body = '<credentials token="session"><site id="s1" contentUrl="shop"/><user id="u1"/></credentials>'
        elif request.headers["X-Tableau-Auth"] != "session":
            status, body = 401, '<error code="401001"><summary>Signin Error</summary><detail>No</detail></error>'
        elif path.endswith("/sites/s1/datasources"):
            body = (
                f'<pagination pageNumber="1" pageSize="1000" totalAvailable="3"/><datasources>{SOURCES}</datasources>'
            )
        elif path.endswith("/refresh"):
            status, body = 202, '<job id="j1" mode="Asynchronous" type="RefreshExtract"/>'
        elif path.endswith("/jobs/j1"):
            body = f'<job id="j1" completedAt="2025-03-01T00:00:00Z" finishCode="{finish_code}">'
            body += "<extractRefreshJob><notes>The database is down</notes></extractRefreshJob></job>"
        else:
            return 204, ""
        return status, f'<tsResponse xmlns="http://tableau.com/api">{body}</tsResponse>', {"Content-Type": "text/xml"}

    return servers.http(answer)


def refresh(pod, url, **settings):
    usual = {"TABLEAU_TOKEN_NAME": "etl", "TABLEAU_TOKEN": "hunter2", "SITE": "shop", "DATASOURCE": "P&L, daily"}
    outcome = pod.attempt("tableau", TABLEAU_URL=url, **usual | settings)
    assert "hunter2" not in outcome.log
    return outcome


def test_a_refresh_is_started_and_awaited(duck):
    with tableau() as (url, requests):
        assert refresh(duck, url, DATASOURCE="Orders", PROJECT="Drafts").result == {"outputs": {"tableauJob": "j1"}}
    assert [request.path.removeprefix("/api/3.25") for request in requests[-3:]] == [
        "/sites/s1/datasources/d2/refresh",
        "/sites/s1/jobs/j1",
        "/auth/signout",
    ]


def test_failures_name_their_cause(duck):
    with tableau(finish_code=1) as (url, _):
        assert "did not succeed: The database is down" in refresh(duck, url).error
        assert refresh(duck, url, WAIT="false").code == 0
        assert "in the projects Drafts, Finance" in refresh(duck, url, DATASOURCE="Orders").error
        assert "no data source named 'Users'" in refresh(duck, url, DATASOURCE="Users").error
        assert "refused the sign-in" in refresh(duck, url, TABLEAU_TOKEN="hunter2-old").error
