"""Scheduling Dags and editing tests: applied directly, or shown as YAML to commit."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.web.driver import button, expect_phase, job, resource, rows, shown_run

pytestmark = pytest.mark.server
LATER = {"cron": "0 3 * * *", "startDate": "2400-01-01"}  # no tick falls into a test
ARGO = {"argocd.argoproj.io/tracking-id": "shop:headrace.dev/Dag:shop/nightly"}


def reviewed(page):
    button(page, "Review").click()
    return yaml.safe_load(page.get_by_role("dialog").locator("pre").inner_text())


def test_a_selection_is_scheduled(project, visit):
    project.apply(resource("ProjectConfig", "default", "suspend: true"), job("orders"))
    page = visit("/jobs/orders?tab=new&downstream=true")
    button(page, "Schedule").click()
    dialog = page.get_by_role("dialog")
    crons = {"Minutes": "*/15 * * * *", "Hourly": "0 * * * *", "Monthly": "0 3 1 * *", "Yearly": "0 3 1 1 *"}
    for preset, cron in crons.items():
        dialog.get_by_role("radio", name=preset).check()
        expect(dialog.locator("code")).to_have_text(cron)
    dialog.get_by_role("radio", name="Cron").check()
    dialog.get_by_label("Cron expression").fill("0 25 * * *")
    expect(dialog.get_by_role("alert")).to_contain_text("The schedule cannot be used")
    dialog.get_by_role("radio", name="Weekly").check()
    dialog.get_by_label("Weekday").select_option("Friday")
    typed = {"Name": "weekly", "Tags": "finance, n", "Time zone": "Europe/Berlin", "Timeout": "2h", "Retries": "2"}
    for label, text in typed.items():
        dialog.get_by_label(label).fill(text)
    dialog.get_by_label("Force schedule").check()
    expect(dialog).to_contain_text(re.compile(r"Next: [-\d]+ 03:00, .*\(Europe/Berlin\)"))

    manifest = reviewed(page)
    assert manifest["spec"] == {
        "tags": ["finance", "n"],
        "schedule": {"cron": "0 3 * * 5", "timeZone": "Europe/Berlin", "overlap": "Replace"},
        "timeout": "2h",
        "retry": {"limit": 2},
        "select": ["orders+"],
    }
    project.kubectl("create", "--dry-run=server", "-f", "-", input=dialog.locator("pre").inner_text())
    assert project.list("Dag") == []
    button(dialog, "Apply").click()
    assert project.wait_condition("Dag", "weekly")["spec"]["schedule"]["cron"] == "0 3 * * 5"


def test_a_dag_is_switched_starred_run_edited_and_deleted(project, visit):
    spec = {"select": ["orders"], "schedule": LATER, "tags": ["finance"], "timeout": "1h"}
    project.apply(job("orders"), resource("Dag", "daily", spec), resource("Dag", "nightly", spec))
    page = visit("?tab=dags")
    expect(rows(page, "Dags")).to_have_text([re.compile("daily.*financeAt 03:00.*1Cluster"), re.compile("nightly")])

    switch = page.get_by_role("switch", name="Schedule of nightly")
    for state in ("Off", "On"):
        switch.click()
        project.wait("Dag", "nightly", lambda dag, state=state: dag["status"]["state"] == state)
        expect(switch).to_be_checked(checked=state == "On")
    button(page, "Star nightly").click()
    expect(rows(page, "Dags").first).to_contain_text("nightly")

    button(page, "Run nightly now").click()
    expect_phase(shown_run(page)[0], "Succeeded")
    button(page, "Close the run").click()
    expect(rows(page, "Dags").first.locator(".streak a")).to_have_count(1)

    button(page, "Edit nightly").click()
    page.get_by_label("Hour", exact=True).fill("5")
    page.get_by_label("Timeout").fill("")
    assert set(reviewed(page)["spec"]) == {"schedule"}
    button(page, "Apply").click()
    edited = project.wait("Dag", "nightly", lambda dag: dag["metadata"]["generation"] == 2)["spec"]
    assert edited["schedule"].items() >= {**LATER, "cron": "0 5 * * *"}.items()
    assert "timeout" not in edited and edited["tags"] == ["finance"]

    button(page, "Delete nightly").click()
    button(page, "Delete").click()
    expect(rows(page, "Dags")).to_have_text([re.compile("daily")])


def test_what_git_manages_is_shown_as_yaml_to_commit(project, visit):
    spec = {"select": ["orders"], "schedule": LATER, "suspend": True}
    helm = {"meta.helm.sh/release-name": "shop"}
    project.apply(job("orders", annotations=helm), resource("Dag", "nightly", spec, annotations=ARGO))
    page = visit("/jobs/orders")
    dialog = page.get_by_role("dialog")

    def only_shown(words):
        expect(dialog).to_contain_text(words)
        expect(dialog.locator("[type=submit]")).to_have_count(0)
        button(dialog, "Close").click()

    button(page, "Add tests").click()
    dialog.get_by_label("Name").fill("filled")
    dialog.get_by_label("Columns").fill("id, y")
    assert reviewed(page)["spec"] == {"tests": [{"name": "filled", "notNull": ["id", "y"]}]}
    with page.expect_download() as download:
        button(dialog, "Download").click()
    assert download.value.path().read_text().strip() == dialog.locator("pre").inner_text().strip()
    only_shown("Helm (shop) manages the Job orders")

    page.get_by_role("tab", name="Scheduled Dags").click()
    page.get_by_role("switch").click()
    only_shown("Remove from spec: suspend")
    button(page, "Delete nightly").click()
    only_shown("Argo CD (shop) manages the Dag nightly")
    assert [each["metadata"]["generation"] for kind in ("Job", "Dag") for each in project.list(kind)] == [1, 1]


def test_tests_are_edited_and_a_refusal_loses_nothing(project, visit):
    kept = {"name": "codes", "acceptedValues": {"column": "code", "values": ["1", 2, " x"]}, "severity": "Warn"}
    project.apply(job("orders", {"tests": [kept, {"name": "old", "unique": ["id"]}]}))
    page = visit("/jobs/orders")
    button(page, "Edit tests").click()
    button(page, "Remove the test old").click()
    button(page, "Add a test").click()
    new = page.get_by_role("dialog").get_by_role("group").last
    new.get_by_label("Name").fill("codes")
    new.get_by_label("Kind").select_option("Custom SQL")
    new.get_by_label("A query").fill("select *\nfrom this")
    button(page, "Review").click()
    expect(page.get_by_role("alert")).to_contain_text("two entries have the name codes")
    new.get_by_label("Name").fill("empty")
    reviewed(page)
    button(page, "Apply").click()
    tests = project.wait("Job", "orders", lambda job: job["metadata"]["generation"] == 2)["spec"]["tests"]
    assert tests[0] == kept
    assert [(test["name"], test["sql"]) for test in tests[1:]] == [("empty", "select *\nfrom this")]
