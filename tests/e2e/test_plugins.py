"""The built-in Plugins in real pods, on a real PostgreSQL whose URL comes from a Secret."""

import json

import psycopg
import pytest

from tests.plugins import installed, servers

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
