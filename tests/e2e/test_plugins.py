"""The built-in Plugins in real pods, on a real PostgreSQL whose URL comes from a Secret."""

import io
import json

import openpyxl
import psycopg
import pytest

from tests.plugins import installed, servers
from tests.plugins.tableau_server import tableau
from tests.support import pipeline as p
from tests.support.smtp_server import smtp

pytestmark = pytest.mark.server

JOB = """
kind: Job
metadata: {name: orders}
spec:
  destination: sales.orders
  retry: {limit: 1, delay: 1s}
  params: [{name: ID, default: "1"}, {name: AMOUNT, default: "5"}]
  task:
    uses: sql
    config: {LOAD_METHOD: merge, MERGE_KEY: id}
  hooks:
    - {name: audit, when: Post, uses: audit}
  assets:
    files: {query.sql: "select {{ .params.ID }} as id, {{ .params.AMOUNT }} as amount"}
  tests:
    - {name: amount-unique, unique: [amount]}
    - {name: positive, severity: Warn, sql: select * from this where amount < 0}
"""


def test_data_tests_guard_the_table_and_the_password_stays_in_its_secret(project, images):
    def run(name, phase, **params):
        spec = {"job": "orders", "mode": "Incremental", "params": params}
        project.create({"kind": "JobRun", "metadata": {"name": name}, "spec": spec})
        return project.wait_phase("JobRun", name, phase)["status"]

    def tests(status):
        return {test["name"]: test["passed"] for test in status["result"]["tests"]}

    def from_secret(name, url):
        project.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": {"url": url}})
        return [{"name": "WAREHOUSE_URL", "valueFrom": {"secretKeyRef": {"name": name, "key": "url"}}}]

    installed.ensure_plugins(project)
    with servers.postgres(project.cluster.host_ip) as server:
        url = server + "postgres"
        env = from_secret("warehouse", url)
        project.apply({"kind": "ProjectConfig", "metadata": {"name": "default"}, "spec": {"env": env}}, JOB)
        project.wait_condition("Job", "orders")
        warned = run("warned", "PartiallySucceeded", AMOUNT="-5")
        assert (warned["result"]["rows"], tests(warned)) == (1, {"amount-unique": True, "positive": False})
        assert [step["phase"] for step in warned["steps"]] == ["Succeeded", "Succeeded"]

        failed = run("failed", "Failed", ID="2", AMOUNT="-5")
        assert "amount-unique (1 repeated value of amount)" in failed["message"]
        assert (tests(failed)["amount-unique"], failed["steps"][0]["attempts"]) == (False, 1)
        with psycopg.connect(url) as reader:
            assert reader.execute("select * from sales.orders").fetchall() == [(1, -5)]

        # libpq quotes a password that it cannot decode.
        typo = from_secret("typo", url.replace("%2F", "%zz"))
        project.patch("Job", "orders", {"spec": {"retry": None, "task": {"env": typo}}})
        project.wait_condition("Job", "orders")
        assert "Cannot connect to PostgreSQL" in run("typo", "Failed")["message"]

    kinds = ("Job", "JobRun", "Pod", "ConfigMap", "Event", "ControllerRevision")
    logs = [project.logs(pod["metadata"]["name"]) for pod in project.list("Pod")]
    assert "s3cr3t" not in json.dumps([*map(project.list, kinds), logs, project.operator_log()])


def test_rows_go_from_another_database_to_kafka_a_mailbox_and_tableau(project, images):
    def uses(plugin, **config):
        return {"uses": plugin, "config": config}

    installed.ensure_plugins(project)
    host = project.cluster.host_ip
    with (
        servers.postgres(host) as server,
        servers.http(lambda request: (200, "ready"), host) as (erp, asked),
        smtp(host) as inbox,
        tableau(host=host) as (dashboards, calls),
    ):
        with psycopg.connect(server + "postgres", autocommit=True) as source:
            source.execute("create database warehouse")
            source.execute("create table sold as select * from (values (1, 'Zoë'), (2, '=1+1')) as rows (id, name)")
        load = uses("load", SOURCE_URL=server + "postgres")
        wait = uses("http", URL=erp + "/{{ .JOB_NAME }}", EXPECT_TEXT="ready")
        # librdkafka's test cluster listens only on loopback, so the pod starts its own.
        publish = uses("kafka", BROKERS="127.0.0.1:9092", TOPIC="orders", PRODUCER_TEST_MOCK_NUM_BROKERS="1")
        hooks = [p.hook("erp", "Pre", wait), p.hook("publish", "Post", publish)]
        send = uses("email", SMTP_URL=f"smtp+plain://{host}:{inbox.port}", FROM="etl@example.com", TO="ann@example.com")
        token = {"TABLEAU_TOKEN_NAME": "etl", "TABLEAU_TOKEN": "hunter2"}
        refresh = uses("tableau", TABLEAU_URL=dashboards, SITE="shop", DATASOURCE="P&L, daily", **token)
        project.apply(
            p.config(env=[{"name": "WAREHOUSE_URL", "value": server + "warehouse"}]),
            p.job("orders", load, destination="sales.orders", assets=p.sql("select * from sold"), hooks=hooks),
            p.job("report", send, assets=p.sql("select * from sales.orders order by id")),
            p.job("dashboard", refresh, after=["orders"]),
        )
        found = p.nodes(project, p.run_dag(project, select=["orders+"]))

    assert [request.path for request in asked] == ["/orders"]
    assert "Published 2 messages to orders" in p.log(project, found["orders"], "publish")
    sheet = openpyxl.load_workbook(io.BytesIO(inbox.attachment()[1])).active
    assert list(sheet.values) == [("id", "name"), (1, "Zoë"), (2, "=1+1")]
    assert sum(call.path.endswith("/datasources/d3/refresh") for call in calls) == 1
