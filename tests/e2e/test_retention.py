"""How much of the past is kept."""

from tests.support import pipeline as p
from tests.support.pipeline import CLOSED, config, days, job, resource


def expect_runs(project, *names):
    project.wait_list("JobRun", lambda runs: set(map(p.name_of, runs)) == set(names))


def test_history_is_bounded_by_default(project):
    project.apply(job("orders"))
    for n in range(1, 34):
        p.start(project, job="orders", action="MarkBuilt", window=p.span(p.day(1, n % 24), p.day(2)))
    p.wait_status(project, "Job", "orders", coverage=[days(1, 2)])
    project.wait_list("JobRun", lambda runs: len(runs) == 30)


def test_the_last_success_and_runs_from_git_are_spared(project):
    project.apply(config(history={"runs": 1}, pools=CLOSED), job("orders"))
    project.apply(resource("JobRun", "from-git", job="orders", action="MarkBuilt", window=days(1, 2)))
    success = p.name_of(p.run_job(project, "orders"))
    p.define(project, job("orders", pool="closed"))
    for name in ("older", "newer"):
        p.cancel(project, "JobRun", p.start(project, name=name, job="orders"))
    expect_runs(project, "from-git", success, "newer")
    project.patch("ProjectConfig", "default", {"spec": {"history": {"maxAge": "1s"}}})
    expect_runs(project, "from-git", success)
    p.wait_status(project, "Job", "orders", lastRuns="--✓")


def test_pods_go_after_their_ttl_and_the_log_tail_stays(project):
    project.apply(config(history={"podTTL": "1s"}), job("orders", "echo disk full; false", assets=p.sql("select 1")))
    run = p.run_job(project, "orders", "Failed")
    project.wait_list("Pod", lambda pods: not pods)
    assert p.steps(project.get("JobRun", p.name_of(run)))["task"]["logTail"] == "disk full\n"
    project.delete("JobRun", p.name_of(run))
    project.delete("Job", "orders")
    project.wait_list("ConfigMap", lambda found: not found, labels="headrace.dev/job")
    project.wait_list("ControllerRevision", lambda found: not found)
