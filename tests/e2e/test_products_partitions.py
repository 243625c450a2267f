"""What a product's consumers are given."""

from tests.support import pipeline as p
from tests.support.pipeline import Gate, config, dag, job, product

ALWAYS = {"outdatedAfter": {"seconds": 0}}


def ask(project, **overrides):
    return p.run_dag(project, nodes=[{"product": "ltv", **overrides}])["status"]["products"][0]["runs"]


def refresh(project):
    """The new partition, once an impatient consumer has caused a refresh."""
    before = ask(project)
    return project.until(lambda: set(ask(project, **ALWAYS)) - set(before)).pop()


def test_one_some_or_all_partitions_newest_first(project):
    p.define(project, job("score"), product("ltv", job="score", keepPartitions=3))
    newest_first = [*ask(project), *(refresh(project) for _ in range(3))][::-1]
    assert ask(project) == newest_first[:1]
    project.patch("GlobalDataProduct", "ltv", {"spec": {"outputs": [{"job": "score", "partitions": 2}]}})
    project.wait_condition("GlobalDataProduct", "ltv")
    assert ask(project) == newest_first[:2]
    p.define(
        project,
        job("report", p.SHOW_INPUTS, dependsOn=[{"product": "ltv", "outputs": [{"job": "score", "partitions": 0}]}]),
    )
    partitions = p.given(project, p.run_job(project, "report"))["ltv"]["score"]
    assert [each["run"] for each in partitions] == newest_first[:3]
    assert partitions[0]["window"]["start"] == partitions[1]["window"]["end"]
    project.wait_gone("JobRun", newest_first[3])


def test_a_partition_is_kept_while_a_consumer_has_it(project):
    gate = Gate(project)
    p.define(
        project,
        config(history={"runs": 1}),
        job("score"),
        dag("pipeline", select=["score"]),
        product("ltv", dag="pipeline", keepPartitions=1),
        job("report", gate.held(), dependsOn=[{"product": "ltv"}]),
    )
    name = p.start(project, job="report")
    gate.reached(name)
    [pinned] = project.get("JobRun", name)["status"]["products"][0]["runs"]
    newer = refresh(project)
    p.settle(project)
    assert "deletionTimestamp" not in project.get("JobRun", pinned)["metadata"]
    gate.open(name)
    project.wait_gone("JobRun", pinned)
    assert project.get("JobRun", newer)
    p.wait_status(project, "GlobalDataProduct", "ltv", state="Fresh")
