"""What Flux and Argo CD see: kstatus, health, buttons, and a commit that is applied twice."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.support import argocd
from tests.support.api import GROUP_VERSION, documents
from tests.support.project import KINDS, condition

GOOD = """
kind: ProjectConfig
metadata: {name: default}
spec: {timeZone: Europe/Berlin, config: {SCHEMA: sales}}
---
kind: Plugin
metadata: {name: box}
spec: {image: "busybox:1.36", command: ["true"]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: orders, labels: {headrace.dev/assets: "true"}}
data: {query.sql: "select * from raw.orders where day >= '{{ .DSTART }}'"}
---
kind: Job
metadata: {name: raw}
spec: {destination: raw.orders, task: {uses: box}}
---
kind: Job
metadata: {name: orders}
spec:
  schedule: {cron: "0 2 * * *", startDate: "2099-01-01"}
  params: [{name: COUNTRY, default: DE}]
  dependsOn: [{job: raw}]
  task: {uses: box, config: {SCHEMA: "{{ .GLOBAL__SCHEMA }}"}}
  hooks: [{name: check, when: Post, uses: box}]
  assets: {configMaps: [{name: orders}]}
  tests: [{name: id, unique: [id]}]
---
kind: Dag
metadata: {name: nightly}
spec: {select: [+orders], schedule: {cron: "0 3 * * *"}, suspend: true}
---
kind: GlobalDataProduct
metadata: {name: sales}
spec: {dag: nightly, outputs: [{job: orders}]}
---
kind: JobRun
metadata: {name: first-import}
spec: {job: raw, mode: Full}
"""
LATE = """
kind: Job
metadata: {name: report}
spec: {task: {image: "busybox:1.36"}, dependsOn: [{job: source}]}
---
kind: Dag
metadata: {name: reports}
spec: {nodes: [{job: source}]}
---
kind: GlobalDataProduct
metadata: {name: sources}
spec: {job: source}
"""
BROKEN = """
kind: Job
metadata: {name: unclosed}
spec: {task: {image: "busybox:1.36"}, assets: {files: {query.sql: "select {{ .DSTART"}}}
---
kind: Dag
metadata: {name: circular}
spec: {nodes: [{job: a, after: [b]}, {job: b, after: [a]}]}
---
kind: Job
metadata: {name: a}
spec: {task: {image: "busybox:1.36"}}
---
kind: Job
metadata: {name: b}
spec: {task: {image: "busybox:1.36"}}
---
kind: Job
metadata: {name: eats-itself}
spec: {task: {image: "busybox:1.36"}, dependsOn: [{product: loop}]}
---
kind: GlobalDataProduct
metadata: {name: loop}
spec: {job: eats-itself}
---
kind: ProjectConfig
metadata: {name: default}
spec: {timeZone: Europe/Atlantis}
---
kind: Plugin
metadata: {name: bad-key}
spec: {image: "busybox:1.36", config: {not-a-variable: x}}
"""


def objects(text):
    return [{"apiVersion": GROUP_VERSION, **one} for one in documents(text)]


def ours(text):
    return [(one["kind"], one["metadata"]["name"]) for one in objects(text) if one["apiVersion"] == GROUP_VERSION]


def install(project, folder, text, wait="100s", **options):
    """`helm install --wait`, which judges by kstatus as Flux does. The objects are a file, so {{ }} stays."""
    (folder / "templates").mkdir()
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: pipelines, version: 1.0.0}")
    (folder / "objects.yaml").write_text(yaml.safe_dump_all(objects(text)))
    (folder / "templates/all.yaml").write_text('{{ .Files.Get "objects.yaml" }}')
    return project.run("helm", "install", "pipelines", folder, "--wait", f"--timeout={wait}", **options)


def health(project, kind, name):
    return argocd.health(project.get(kind, name))["status"]


def job(name, script, **spec):
    task = {"image": "busybox:1.36", "command": ["sh", "-c", script]}
    return {"kind": "Job", "metadata": {"name": name}, "spec": {"task": task, **spec}}


def test_good_definitions_and_a_run_from_git_become_current(project, tmp_path):
    install(project, tmp_path, GOOD)
    assert project.get("JobRun", "first-import")["status"]["phase"] == "Succeeded"
    for kind, name in ours(GOOD):
        assert health(project, kind, name) == "Healthy", name


def test_nothing_is_current_before_the_operator_has_seen_it(bare_project, tmp_path):
    done = install(bare_project, tmp_path, GOOD, wait="3s", check=False)
    assert done.returncode
    for kind, name in ours(GOOD):
        assert health(bare_project, kind, name) == "Progressing", name
    assert "not ready" in done.stderr


def test_late_definitions_are_in_progress_until_what_they_name_arrives(project, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        helm = pool.submit(install, project, tmp_path, LATE)
        for kind, name in ours(LATE):
            late = project.wait_condition(kind, name, "Reconciling")
            assert condition(late, "Stalled").get("status") != "True"
            assert argocd.health(late)["status"] == "Progressing"
            assert "source" in argocd.health(late)["message"]
        assert not helm.done()
        project.create(job("source", "true"))
        helm.result()
    for kind, name in ours(LATE):
        assert health(project, kind, name) == "Healthy"


@pytest.mark.parametrize(
    "causes",
    [
        {
            ("Job", "unclosed"): "query.sql",
            ("Dag", "circular"): "cycle",
            ("Job", "eats-itself"): "cycle",
            ("GlobalDataProduct", "loop"): "cycle",
        },
        {("ProjectConfig", "default"): "Atlantis", ("Plugin", "bad-key"): "not-a-variable"},
    ],
    ids=["pipelines", "settings"],
)
def test_broken_definitions_fail_with_their_cause(project, tmp_path, causes):
    wanted = {name for _, name in causes} | ({"a", "b"} if ("Dag", "circular") in causes else set())
    text = yaml.safe_dump_all(one for one in objects(BROKEN) if one["metadata"]["name"] in wanted)
    done = install(project, tmp_path, text, check=False)
    assert done.returncode
    assert "Failed" in done.stderr
    assert "deadline" not in done.stderr
    for (kind, name), cause in causes.items():
        broken = project.wait_condition(kind, name, "Stalled")
        assert condition(broken, "Reconciling").get("status") != "True"
        assert argocd.health(broken)["status"] == "Degraded"
        assert cause in argocd.health(broken)["message"]


def test_a_failed_run_is_degraded_and_its_definition_stays_healthy(project):
    project.create(job("failing", "exit 3"), "{kind: Dag, metadata: {name: all}, spec: {select: [failing]}}")
    project.wait_condition("Dag", "all")
    argocd.press(project, "Dag", "all", "run-now")
    for definition, name, kind in [("Dag", "all", "DagRun"), ("Job", "failing", "JobRun")]:
        (run,) = project.wait_list(kind)
        run = project.wait_phase(kind, run["metadata"]["name"], "Failed")
        assert argocd.health(run) == {"status": "Degraded", "message": run["status"]["message"]}
        assert condition(run, "Stalled")["status"] == "True"
        failed = project.wait_condition(definition, name, "LastRunSucceeded", "False")
        assert condition(failed, "Ready")["status"] == "True"
        assert argocd.health(failed)["status"] == "Healthy"
        assert condition(failed, "LastRunSucceeded")["message"] in argocd.health(failed)["message"]


def test_the_buttons_of_a_definition_leave_its_spec_alone(project):
    project.create(job("daily", "true", schedule={"cron": "@daily", "startDate": "2099-01-01"}))
    project.wait_condition("Job", "daily")
    for button, state in [("suspend", "Off"), ("resume", "On")]:
        argocd.press(project, "Job", "daily", button)
        switched = project.wait("Job", "daily", lambda job, state=state: job["status"]["state"] == state)
        assert argocd.health(switched)["status"] == "Healthy"
    for count in (1, 2):
        argocd.press(project, "Job", "daily", "run-now")
        project.wait_list("JobRun", lambda runs, count=count: len(runs) == count)
    assert project.get("Job", "daily")["metadata"]["generation"] == 1


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("JobRun", {"job": "daily"}),
        ("DagRun", {"select": ["daily"]}),
        ("Backfill", {"job": "daily", "from": "2026-01-05", "to": "2026-01-05"}),
    ],
)
def test_a_run_is_cancelled_and_retried_by_its_buttons(project, kind, spec):
    """An empty pool holds the first run back, so that only the retry costs a pod."""
    name = "n" * 63
    project.apply("{kind: ProjectConfig, metadata: {name: default}, spec: {pools: {gate: 0}}}")
    schedule = {"cron": "@daily", "startDate": "2026-01-01"}
    project.create(job("daily", "true", pool="gate", schedule=schedule, suspend=True, window={"size": "1d"}))
    project.create({"kind": kind, "metadata": {"name": name}, "spec": spec})
    project.wait_list("JobRun", lambda runs: runs[0]["status"]["reason"] == "WaitingForPool")
    live = project.wait_condition(kind, name, "Reconciling")
    assert argocd.health(live)["status"] == "Progressing"

    argocd.press(project, kind, name, "cancel")
    assert argocd.health(project.wait_phase(kind, name, "Cancelled"))["status"] == "Degraded"

    project.patch("ProjectConfig", "default", {"spec": {"pools": {"gate": 1}}})
    retry = project.wait_phase(kind, argocd.press(project, kind, name, "retry")["metadata"]["name"], "Succeeded")
    assert argocd.health(retry)["status"] == "Healthy"
    assert condition(retry, "Ready")["status"] == "True"


def settle(project, generation):
    """Returns once the operator has answered a change that was made after all others."""
    project.apply(job("marker", f"echo {generation}"))
    project.wait_condition("Job", "marker")


def test_nothing_stalls_while_a_commit_arrives_backwards(project):
    """Flux fails a sync as soon as it sees Stalled, so it must never show for what is only incomplete."""
    commit = [one for one in reversed(objects(GOOD)) if one["kind"] != "JobRun"]
    for count, obj in enumerate(commit, 1):
        project.apply(obj)
        settle(project, count)
        for kind, name in ours(commit[:count]):
            seen = project.wait(kind, name, lambda obj: obj["status"]["observedGeneration"] == 1)
            assert not condition(seen, "Stalled"), f"after {obj['kind']} {obj['metadata']['name']}"
    for kind, name in ours(commit):
        project.wait_condition(kind, name)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_same_commit_again_changes_nothing_and_starts_nothing(project, seed):
    commit, shuffle = objects(GOOD), random.Random(seed).shuffle
    modes = [["--server-side"], []] if seed % 2 else [[], ["--server-side"]]

    def apply(flags):
        shuffle(commit)
        project.kubectl("apply", *flags, "-f-", input=yaml.safe_dump_all(commit))

    def essence(obj):
        conditions = obj["status"].get("conditions", []) if obj["apiVersion"] == GROUP_VERSION else []
        verdicts = [(one["type"], one["status"], one["lastTransitionTime"]) for one in conditions]
        return obj["metadata"]["uid"], obj["metadata"]["generation"], verdicts, obj["status"].get("coverage")

    def state():
        found = [obj for kind in (*KINDS, "Plugin", "ProjectConfig", "CronJob", "Pod") for obj in project.list(kind)]
        return {
            (obj["kind"], obj["metadata"]["name"]): essence(obj) for obj in found if obj["metadata"]["name"] != "marker"
        }

    apply(modes[0])
    for kind, name in ours(GOOD):
        project.wait_condition(kind, name)
    project.wait_condition("Job", "raw", "LastRunSucceeded")
    project.wait_list("CronJob", lambda found: [one["spec"]["timeZone"] for one in found] == ["Europe/Berlin"] * 2)
    before = state()
    # What Argo CD and Flux ask: would applying it change anything?
    project.kubectl("diff", *modes[0], "-f-", input=yaml.safe_dump_all(commit))

    for round_, flags in enumerate(modes, 1):
        apply(flags)
        settle(project, round_)
        assert state() == before
    assert [name for kind, name in before if kind.endswith("Run")] == ["first-import"]
