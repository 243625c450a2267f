"""The `tableau` task: refreshes a published data source's extract, and waits for the outcome."""

import requests
import tableauserverclient as tsc
from tableauserverclient.server.endpoint.exceptions import JobFailedException, TableauError

from headrace.plugins.errors import TaskError
from headrace.plugins.report import Result
from headrace.plugins.step import Step


def run(step: Step) -> Result:
    url = step.require("TABLEAU_URL", "the server's address, such as https://tableau.example.com")
    name = step.require("DATASOURCE", "the name of the published data source")
    wait = step.flag("WAIT", default=True)
    credentials = tsc.PersonalAccessTokenAuth(
        step.require("TABLEAU_TOKEN_NAME", "the name of a personal access token"),
        step.require("TABLEAU_TOKEN", "that token's secret, from a Secret"),
        site_id=step.get("SITE"),
    )
    try:
        server = tsc.Server(url, use_server_version=True, http_options={"timeout": 120})  # type: ignore[no-untyped-call]
        with server.auth.sign_in(credentials):
            job = server.datasources.refresh(_find(server, name, step.get("PROJECT")))
            if job is None:
                raise TaskError(f"Tableau already has a refresh of {name} queued. Try again once that has run.")
            print(f"Tableau is refreshing {name} as job {job.id}.")
            if wait:
                server.jobs.wait_for_job(job)
                print("The refresh has finished.")
    except JobFailedException as error:
        notes = " ".join(error.notes) or "it gave no reason"
        raise TaskError(f"Tableau's refresh of {name} did not succeed: {notes}") from error
    except tsc.FailedSignInError as error:
        raise TaskError("Tableau refused the sign-in. Check TABLEAU_TOKEN_NAME, TABLEAU_TOKEN and SITE.") from error
    except (TableauError, requests.RequestException) as error:
        raise TaskError(f"Tableau at {url} failed: {error}") from error
    return Result(outputs={"tableauJob": job.id})


def _find(server: tsc.Server, name: str, project: str) -> tsc.DatasourceItem:
    options = tsc.RequestOptions(pagesize=1000)  # type: ignore[no-untyped-call]
    if not set(name) & set(",&:"):  # Tableau's filters have no way to escape these.
        options.filter.add(tsc.Filter("name", "eq", name))  # type: ignore[no-untyped-call]
    named: list[tsc.DatasourceItem] = [item for item in tsc.Pager(server.datasources, options) if item.name == name]
    found = [item for item in named if not project or item.project_name == project]
    if len(found) == 1:
        return found[0]
    if not named:
        raise TaskError(f"Tableau has no data source named {name!r}. Check DATASOURCE and SITE.")
    projects = ", ".join(sorted(str(item.project_name) for item in named))
    raise TaskError(f"The data source {name!r} is in the projects {projects}. Set PROJECT to the one that you mean.")
