"""Through tableauserverclient, against a stand-in for the few calls that a refresh makes. No real Tableau is tried."""

import pytest

from tests.plugins.tableau_server import tableau

pytestmark = pytest.mark.server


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
