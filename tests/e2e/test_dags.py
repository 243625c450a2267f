"""Dags: which nodes run, in what order and mode, and how many at once."""

from tests.support import pipeline as p
from tests.support.pipeline import CLOSED, Gate, config, dag, days, job, nodes, phases


def shop():
    return [
        job("raw", type="Integration"),
        job("orders", p.report(rows=5), after=["raw"], tags=["finance"]),
        job("export", p.SHOW_INPUTS, after=["orders"], type="Export"),
        job("other"),
    ]


def test_a_dynamic_dag_follows_the_graph_and_a_static_one_does_not(project):
    p.define(
        project,
        shop(),
        dag("up", select=["+orders"]),
        dag("down", select=["orders+"]),
        dag("models", select=["+tag:finance+"], exclude=["type:Integration", "type:Export"]),
        dag("static", nodes=[{"job": "export"}, {"job": "orders", "after": ["export"]}]),
    )

    def expect(**by_dag):
        for name, expected in by_dag.items():
            p.wait_status(project, "Dag", name, nodes=expected, assets=len(expected))

    expect(up=["raw", "orders"], down=["orders", "export"], models=["orders"], static=["export", "orders"])
    p.define(project, job("raw", after=["other"], type="Integration"))
    expect(up=["other", "raw", "orders"], models=["other", "orders"], static=["export", "orders"])

    down, static = p.start(project, "DagRun", dag="down"), p.start(project, "DagRun", dag="static")
    run = project.wait_phase("DagRun", down, "Succeeded")
    assert run["status"]["counts"] == {"Succeeded": 2}
    found = nodes(project, run)
    assert p.in_order(found["orders"], found["export"])
    assert {each["status"]["chainId"] for each in found.values()} == {run["status"]["chainId"]}
    [partition] = p.given(project, found["export"])["orders"]["orders"]
    assert (partition["run"], partition["result"]["rows"]) == (p.name_of(found["orders"]), 5)
    labels = {"job": "export", "dag": "down", "dag-run": down, "job-run": p.name_of(found["export"]), "step": "task"}
    assert project.list("Pod", {f"headrace.dev/{key}": value for key, value in labels.items()})

    # With no input, `export` fails here: it really ran first.
    assert phases(nodes(project, project.wait_phase("DagRun", static))) == {"export": "Failed"}


def test_a_dag_run_keeps_the_graph_that_it_began_with(project):
    gate = Gate(project)
    p.define(project, job("a", gate.held()), job("b", after=["a"]), dag("nightly", select=["a+"]))
    name = p.start(project, "DagRun", dag="nightly")
    gate.reached(p.node(project, name, "a"))
    p.define(project, job("c", after=["a"]), dag("nightly", select=["a+"], exclude=["b"]))
    p.wait_status(project, "DagRun", name, phase="Running", counts={"Running": 1, "Pending": 1})
    gate.open("a")
    assert nodes(project, project.wait_phase("DagRun", name, "Succeeded")).keys() == {"a", "b"}


def test_a_node_s_mode_wins_over_the_dag_s_and_that_over_the_job_s(project):
    listed = [{"job": "a"}, {"job": "b"}, {"job": "c", "mode": "Incremental"}]
    p.define(
        project,
        config(pools=CLOSED),
        [job(name, pool="closed", mode=mode) for name, mode in [("a", "Incremental"), ("b", "Full"), ("c", "Full")]],
        dag("plain", nodes=listed),
        dag("full", nodes=listed, mode="Full"),
    )

    def modes(**spec):
        name = p.start(project, "DagRun", window=days(1, 2), **spec)
        return [p.waiting(project, p.node(project, name, each), "Waiting for")["status"]["mode"] for each in "abc"]

    assert modes(dag="plain") == ["Incremental", "Full", "Incremental"]
    assert modes(dag="full") == ["Full", "Full", "Incremental"]
    assert modes(select=["a", "b", "c"], mode="Full") == ["Full", "Full", "Full"]


def test_parallelism_bounds_the_nodes_that_run(project):
    gate = Gate(project)
    p.define(project, [job(name, gate.held()) for name in "abc"])
    name = p.start(project, "DagRun", select=["a", "b", "c"], parallelism=2)
    p.wait_status(project, "DagRun", name, counts={"Running": 2, "Pending": 1})
    gate.open(*"abc")
    runs = sorted(nodes(project, project.wait_phase("DagRun", name, "Succeeded")).values(), key=began)
    assert p.in_order(runs[0], runs[2]) or p.in_order(runs[1], runs[2])


def began(run):
    return p.instant(run["status"]["startTime"])


def test_params_reach_the_nodes_that_declare_them(project):
    p.define(project, job("a", '[ "$COUNTRY" = FR ]', params=[{"name": "COUNTRY"}]), job("b", '[ -z "$COUNTRY" ]'))
    p.run_dag(project, select=["a", "b"], params={"COUNTRY": "FR"})
    assert "COUNTY" in p.run_dag(project, "Failed", select=["a", "b"], params={"COUNTY": "FR"})["status"]["message"]


def test_if_built_skips_the_nodes_whose_window_is_covered(project):
    p.define(project, job("a", "false"), job("b", after=["a"]), dag("nightly", select=["+b"], ifBuilt="Skip"))
    p.mark_built(project, "a", days(1, 3))
    p.mark_built(project, "b", days(1, 2))
    p.run_dag(project, dag="nightly", window=days(1, 3))
    assert [pod["metadata"]["labels"]["headrace.dev/job"] for pod in project.list("Pod")] == ["b"]


def test_one_job_sits_in_two_dags(project):
    gate = Gate(project)
    schedule = p.past("0 3 * * *", "2025-01-02", "2025-01-02", fromStart=True)
    p.define(project, job("shared", gate.held(), window={"size": "1d"}))
    p.define(project, dag("finance", select=["shared"], schedule=schedule))
    first = p.node(project, "finance-20250102t0300", "shared")
    gate.reached(first)
    p.define(
        project,
        dag("marketing", select=["shared"], schedule=schedule),
        dag("thrifty", select=["shared"], schedule=schedule, ifBuilt="Skip"),
    )
    second = p.waiting(project, p.node(project, "marketing-20250102t0300", "shared"), "writes the same data")
    p.waiting(project, p.node(project, "thrifty-20250102t0300", "shared"), "writes the same data")
    assert len(project.list("Pod")) == 1
    gate.open("shared")
    for name in ("finance", "marketing", "thrifty"):
        p.succeeded(project, name, 1, "DagRun")
    assert p.in_order(project.get("JobRun", first), project.get("JobRun", p.name_of(second)))
    assert len(project.list("Pod")) == 2
    p.wait_status(project, "Job", "shared", coverage=[days(1, 2)])
