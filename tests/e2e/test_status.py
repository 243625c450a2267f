"""What kubectl alone shows, and how a bad resource is kept to itself."""

from tests.support import pipeline as p
from tests.support.pipeline import CLOSED, RARELY, config, dag, day, days, job, product, resource, sh, sql
from tests.support.project import condition

ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


def columns(project, kind, name):
    """The row that `kubectl get` prints."""
    accept = {"Accept": "application/json;as=Table;g=meta.k8s.io;v=v1"}
    table = project.api.request("GET", project.api.path(kind, project.namespace, name), headers=accept)
    cells = zip(table["columnDefinitions"], table["rows"][0]["cells"], strict=True)
    return {column["name"]: cell for column, cell in cells if not column["priority"]}


def test_printer_columns_conditions_and_events(project):
    result = p.report(rows=1200, newRows=40, tests=[{"name": "unique", "passed": True}])
    p.define(
        project,
        job("orders", result, schedule={"cron": RARELY}),
        job("bad", "echo disk full; false", after=["orders"]),
        dag("nightly", select=["orders+"], schedule={"cron": RARELY}),
    )
    run = p.run_dag(project, "PartiallyFailed", dag="nightly", window=days(1, 2))
    good, bad = (p.nodes(project, run)[name] for name in ("orders", "bad"))

    p.wait_status(project, "Job", "orders", lastRuns="✓", pendingRuns=0)
    row = columns(project, "Job", "orders")
    expected = {
        "Type": "Model",
        "Schedule": RARELY,
        "Last-Run": "Succeeded",
        "Pending": 0,
        "Rows": 1200,
        "Tests": "1/1",
    }
    assert row.items() >= expected.items()
    assert [name for name, cell in row.items() if not cell] == ["Pending"]
    p.wait_status(project, "Dag", "nightly", lastRuns="✗")
    row = columns(project, "Dag", "nightly")
    assert row.items() >= {"Ready": "True", "Schedule": RARELY, "State": "On", "Assets": 2, "Last-Runs": "✗"}.items()
    assert row["Next-Run"].endswith("-02-29T03:17:00Z")
    row = columns(project, "JobRun", p.name_of(good))
    assert row.items() >= {"Mode": "Incremental", "Window-Start": day(1), "Rows": 1200, "New-Rows": 40}.items()
    assert all(row.values())
    row = columns(project, "DagRun", p.name_of(run))
    assert row.items() >= {"Phase": "PartiallyFailed", "Nodes": 2, "Succeeded": 1, "Failed": 1}.items()

    # A failed run never blocks a sync.
    found = project.wait_condition("Job", "bad", "LastRunSucceeded", "False")
    assert (condition(found, "Ready")["status"], condition(found, "Stalled")) == ("True", {})
    for each in (bad, run):
        [event] = p.events(project, each, each["status"]["phase"])
        assert event["type"] == "Warning"
        assert "disk full" in event["message"]


def test_bad_resources_name_their_cause_and_hold_up_no_other(project):
    stalled = [
        (job("endless", assets=sql(ENDLESS, engine="Jinja")), "query.sql"),
        (job("recursive", assets=sql('{{ define "x" }}{{ template "x" }}{{ end }}{{ template "x" }}')), "query.sql"),
        (job("unparsed", assets=sql("select 1\n{{ if }}")), "query.sql:2"),
        (job("unknown", sh("true", config={"DAY": "{{ .DSTRAT }}"})), "DSTRAT"),
        (job("key", sh("true", config={"my-key": "1"})), "my-key"),
        (job("cron", schedule={"cron": "61 * * * *"}), "61"),
        (job("never", schedule={"cron": "0 0 30 2 *"}), "30 2"),
        (job("zone", schedule={"cron": RARELY, "timeZone": "Europe/Berlim"}), "Berlim"),
        (job("date", schedule={"cron": RARELY, "startDate": "2025-13-01"}), "2025-13-01"),
        (job("pattern", params=[{"name": "A", "default": "", "pattern": "("}]), "pattern"),
        (job("path", assets={"files": {"../escape": "x"}}), "../escape"),
        (job("hooks", hooks=[p.hook("a", "Post", after=["b"]), p.hook("b", "Post", after=["a"])]), "cycle"),
        (dag("selector", select=["colour:red"]), "colour"),
        (dag("edges", nodes=[{"job": "good", "after": ["nothing"]}]), "nothing"),
        (product("place", job="good", timeZone="Mars"), "Mars"),
        (resource("Plugin", "keys", image=p.IMAGE, config={"my-key": "1"}), "my-key"),
    ]
    project.apply([each for each, _ in stalled], job("good"))
    ancient = p.start(project, job="good", scheduledTime="0001-01-01T00:00:00Z")
    p.run_job(project, "good")
    for each, cause in stalled:
        assert cause in p.trouble(project, each["kind"], p.name_of(each))
    assert "scheduledTime" in project.wait_phase("JobRun", ancient, "Failed")["status"]["message"]
    assert "my-key" in p.run_job(project, "key", "Failed")["status"]["message"]
    assert project.wait_list("Event", lambda found: any(event["involvedObject"]["name"] == "cron" for event in found))

    p.define(project, job("key"), job("endless"))
    project.delete("JobRun", ancient)
    project.wait_gone("JobRun", ancient)


def test_what_names_something_not_yet_applied_heals_when_it_arrives(project):
    early = [
        (job("reader", after=["late"]), "late"),
        (job("pooled", pool="closed"), "closed"),
        (job("consumer", dependsOn=[{"product": "later"}]), "later"),
        (dag("static", nodes=[{"job": "late"}]), "late"),
        (dag("dynamic", select=["late+"]), "late"),
        (product("early", job="late"), "late"),
    ]
    project.apply([each for each, _ in early])
    run = p.waiting(project, p.start(project, job="late"), "late")
    for each, cause in early:
        assert cause in p.trouble(project, each["kind"], p.name_of(each), "Reconciling")
    project.apply(config(pools=CLOSED), job("late", pool="closed"), product("later", job="late"))
    for each, _ in early:
        assert not condition(project.wait_condition(each["kind"], p.name_of(each)), "Reconciling")
    p.waiting(project, run, "pool closed")
    found = project.get("Job", "reader")["metadata"]
    assert found["generation"] == 1
    assert [each["manager"] for each in found["managedFields"] if "f:spec" in each["fieldsV1"]] == ["test"]
