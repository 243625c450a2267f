"""Lineage that is declared or inferred from SQL, and cycles in it."""

from datetime import UTC, datetime, timedelta

from tests.support import pipeline as p
from tests.support.pipeline import config, dag, job, product, sql
from tests.support.project import condition

QUERY = """
with customers as (select * from RAW."orders" where ts >= '{{ .DSTART }}')
select * from customers
where id in (select id from {{ .GLOBAL__SCHEMA }}.users)
  and id not in (select id from sales.report)
  and id not in (select id from /* @ignoreupstream */ raw.ignored) -- from raw.customers
"""


def test_dependencies_are_inferred_from_rendered_sql(project):
    project.apply(
        job("report", destination="sales.report", assets=sql(QUERY), after=["declared"]),
        job("opted-out", assets=sql(QUERY), inferDependencies=False),
        [job(name, destination=f"raw.{name}") for name in ("orders", "users", "ignored", "customers", "declared")],
        job("staged-users", destination="staging.users"),
        config(config={"SCHEMA": "raw"}),
    )
    p.wait_status(project, "Job", "report", upstream=["declared", "orders", "users"], downstream=None)
    p.wait_status(project, "Job", "users", downstream=["report"])
    assert not project.wait_condition("Job", "opted-out")["status"].get("upstream")

    project.apply(config(config={"SCHEMA": "staging"}))
    p.wait_status(project, "Job", "report", upstream=["declared", "orders", "staged-users"])
    p.wait_status(project, "Job", "users", downstream=None)
    project.delete("Job", "orders")
    p.wait_status(project, "Job", "report", upstream=["declared", "staged-users"])


def test_a_run_applied_with_its_jobs_sees_their_inferred_edges(project):
    created = p.instant(project.apply(p.resource("DagRun", "first", select=["+b"]))["metadata"]["creationTimestamp"])
    project.until(lambda: datetime.now(UTC) > created + timedelta(seconds=1))  # timestamps have whole seconds
    project.apply(job("a", destination="raw.a"), job("b", assets=sql("select * from raw.a")))
    found = p.nodes(project, project.wait_phase("DagRun", "first", "Succeeded"))
    assert p.in_order(found["a"], found["b"])


def test_a_run_waits_for_assets_that_come_after_their_job(project):
    project.apply(job("a", destination="raw.a"), job("b", assets={"configMaps": [{"name": "late"}]}))
    project.wait_condition("Job", "b", "Ready", "False")
    run = p.start(project, "DagRun", select=["+b"])
    p.waiting(project, run, "ConfigMap", "DagRun")
    metadata = {"name": "late", "labels": {"headrace.dev/assets": "true"}}
    project.apply({"kind": "ConfigMap", "metadata": metadata, "data": {"query.sql": "select * from raw.a"}})
    found = p.nodes(project, project.wait_phase("DagRun", run, "Succeeded"))
    assert p.in_order(found["a"], found["b"])


def test_two_writers_of_a_table_are_reported(project):
    project.apply(job("a", destination="sales.orders"), job("b", destination="SALES.Orders"))
    for name, other in ("ab", "ba"):
        found = project.wait_condition("Job", name, "SoleWriter", "False")
        assert f"written by {other}" in condition(found, "SoleWriter")["message"]
    project.delete("Job", "b")
    project.wait("Job", "a", lambda found: not condition(found, "SoleWriter"))


def test_a_cycle_is_reported_with_its_path_and_heals(project):
    project.apply(
        job("alpha", destination="t.alpha", after=["gamma"]),
        job("beta", assets=sql("select * from t.alpha")),
        job("gamma", after=["beta"]),
        job("bystander"),
        dag("nightly", select=["alpha+"]),
    )
    for kind, name in [("Job", "alpha"), ("Job", "beta"), ("Job", "gamma"), ("Dag", "nightly")]:
        message = p.trouble(project, kind, name)
        assert all(word in message for word in ("cycle", "alpha", "beta", "gamma")), message
    project.wait_condition("Job", "bystander")
    assert "cycle" in p.run_dag(project, "Failed", dag="nightly")["status"]["message"]
    project.apply(job("alpha", destination="t.alpha"))
    project.wait_condition("Job", "beta")
    project.wait_condition("Job", "gamma")
    p.wait_status(project, "Dag", "nightly", nodes=["alpha", "beta", "gamma"])


def test_a_cycle_through_products_is_reported(project):
    project.apply(
        job("a", dependsOn=[{"product": "of-b"}]),
        job("b"),
        dag("builds-b", nodes=[{"product": "of-a"}, {"job": "b", "after": ["of-a"]}]),
        product("of-a", job="a"),
        product("of-b", dag="builds-b"),
    )
    for kind, name in [("Job", "a"), ("Dag", "builds-b"), ("GlobalDataProduct", "of-a"), ("GlobalDataProduct", "of-b")]:
        message = p.trouble(project, kind, name)
        assert all(word in message for word in ("cycle", "of-a", "of-b")), message
    assert "cycle" in p.run_job(project, "a", "Failed")["status"]["message"]
    project.apply(dag("builds-b", nodes=[{"job": "b"}]))
    project.wait_condition("Job", "a")
    project.wait_condition("GlobalDataProduct", "of-a")
