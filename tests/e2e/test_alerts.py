"""Alerts from real runs to real servers."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.inboxes import SECRET, Webhook, mailbox
from tests.support.pipeline import config, dag, job, start
from tests.support.project import condition


@pytest.fixture
def channels(tmp_path):
    with ExitStack() as stack:
        hook, stuck = stack.enter_context(Webhook()), stack.enter_context(Webhook())
        mail_url, mails = stack.enter_context(mailbox())
        stuck.status = None
        for name, url in {"hook": hook.url, "stuck": stuck.url, "mail": mail_url}.items():
            (tmp_path / name).write_text(url)
        yield SimpleNamespace(flags=("--channels", tmp_path, "--log-level=debug"), hook=hook, stuck=stuck, mails=mails)


def rule(events, *channels):
    return {"events": events.split(), "channels": list(channels)}


def delivered(project, name):
    ended = project.wait("JobRun", name, lambda run: {each["state"] for each in run["status"]["alerts"]} == {"Sent"})
    return ended["status"]["alerts"]


def test_failure_recovery_and_success(own_operator, channels):
    project = own_operator
    project.operator.start(*channels.flags)
    alerts = [rule("Failure Recovery Success", "hook"), rule("Failure Recovery", "mail")]
    links = {"logs": "https://logs.example.com/{namespace}/{pod}"}
    project.apply(
        config(alerts=alerts, links=links),
        job("orders", 'echo "no table <orders>"; [ $RUN_ID != first ]', window={"size": "1d"}),
    )
    start(project, name="first", job="orders", scheduledTime="2025-03-02T00:00:00Z")
    delivered(project, "first")
    pod = project.get("JobRun", "first")["status"]["steps"][0]["pod"]
    for text in (channels.hook.accepted[0]["message"], channels.mails[0].get_content()):
        for part in ("exited with code 1", "no table <orders>", "2025-03-01", f"/{project.namespace}/{pod}"):
            assert part in text
    command = channels.hook.accepted[0]["message"].rpartition("headrace ")[2].splitlines()[0]
    assert command == f"retry first -n {project.namespace}"

    project.headrace(*command.split())
    project.until(lambda: len(channels.hook.accepted) == len(channels.mails) == 2)
    start(project, name="third", job="orders")
    assert [(each["channel"], each["event"]) for each in delivered(project, "third")] == [("hook", "Success")]
    assert [got["event"] for got in channels.hook.accepted] == ["Failure", "Recovery", "Success"]
    assert [mail["Subject"].split("] ")[1] for mail in channels.mails] == ["Job orders failed", "Job orders recovered"]


def test_sla_misses_of_a_run_that_waits_and_of_a_tick_that_never_started(own_operator, channels):
    project = own_operator
    project.operator.start(*channels.flags)
    late = {"sla": "1s", "alerts": [rule("SlaMiss", "hook")]}
    project.apply(
        job("waits", "true", dependsOn=[{"product": "absent"}], **late),
        dag("broken", nodes=[{"job": "gone"}], schedule={"cron": "* * * * *"}, **late),
    )
    start(project, name="waiting", job="waits")
    delivered(project, "waiting")
    status = project.get("JobRun", "waiting")["status"]
    assert (status["phase"], status["slaMissed"]) == ("Waiting", True)

    project.wait("Dag", "broken", lambda dag: dag["status"]["lateTick"]["alerts"][0]["state"] == "Sent")
    unstarted, waiting = sorted(channels.hook.accepted, key=lambda got: got["subject"])
    assert waiting["title"].endswith("Job waits missed its SLA") and "absent" in waiting["message"]
    assert unstarted["title"].endswith("Dag broken missed its SLA")
    assert "has no run yet" in unstarted["message"] and "gone" in unstarted["message"]
    assert not project.list("DagRun") and not project.list("Pod")


def test_delivery_is_retried_across_a_crash_and_blocks_nothing(own_operator, channels, tmp_path):
    project, hook = own_operator, channels.hook
    project.operator.start(*channels.flags)
    hook.status = 503
    project.apply(job("orders", "false", alerts=[rule("Failure", "hook", "mail", "stuck", "later")]))
    start(project, name="first", job="orders")
    unknown = project.wait_condition("Job", "orders", "AlertsReady", "False")
    assert "no alert channel named later" in condition(unknown, "AlertsReady")["message"]
    assert condition(unknown, "Ready")["status"] == "True"

    def entries():
        return {each["channel"]: each for each in project.get("JobRun", "first")["status"]["alerts"]}

    project.until(lambda: entries()["hook"]["attempts"] >= 2 and entries()["mail"]["state"] == "Sent")
    assert entries()["hook"]["error"] == "Its URL 1 answered with HTTP 503."
    assert len(channels.stuck.refused) == 1
    project.operator.kill()
    hook.status = 200
    project.operator.start(*channels.flags)
    (tmp_path / "later").write_text(f"{hook.url}&:via=later")
    project.wait_condition("Job", "orders", "AlertsReady")
    project.until(lambda: entries()["hook"]["state"] == entries()["later"]["state"] == "Sent")
    assert sorted(got.get("via", "hook") for got in hook.accepted) == ["hook", "later"]
    assert len(channels.mails) == 1

    assert len(channels.stuck.refused) == 2 and entries()["stuck"]["state"] == "Pending"
    assert project.operator.stop() == 0
    assert SECRET not in project.operator.log() + project.describe()
