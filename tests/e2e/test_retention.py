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
    project.wait_list("ConfigMap", lambda found: not found, labels="headrace.dev/job")


def test_a_dag_run_goes_with_its_nodes_and_not_before(project):
    project.apply(config(history={"runs": 2}, pools=CLOSED), job("orders", pool="closed"))
    project.apply(p.dag("nightly", select=["orders"]))
    kept = []
    for name in ("first", "second", "third"):
        kept.append(p.node(project, p.start(project, "DagRun", name, dag="nightly"), "orders"))
        p.cancel(project, "DagRun", name)
    expect_runs(project, *kept[1:])
    assert set(map(p.name_of, project.list("DagRun"))) == {"second", "third"}


def test_a_typo_in_the_project_config_removes_nothing_and_resumes_nothing(project):
    settings = {"history": {"runs": 100}, "suspend": True}
    p.define(project, config(**settings), job("orders", schedule={"cron": p.RARELY}))
    names = [p.start(project, job="orders", action="MarkBuilt", window=days(1, 2)) for _ in range(31)]
    project.wait_list("JobRun", lambda runs: all(run["status"]["finishTime"] for run in runs))
    project.apply(config(**settings, config={"my-key": "1"}))
    assert "my-key" in p.trouble(project, "ProjectConfig", "default")
    assert "my-key" in p.trouble(project, "Job", "orders")
    p.settle(project)
    assert project.get("Job", "orders")["status"]["state"] == "Off"
    assert sorted(map(p.name_of, project.list("JobRun"))) == sorted(names)
