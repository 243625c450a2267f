"""The chart's roles and admission policies, tried as the users that they are for."""

from contextlib import contextmanager

import pytest

from tests.support.api import ApiError
from tests.support.chart import render
from tests.support.cli import headrace
from tests.support.project import condition

WINDOW = {"start": "2026-01-01T00:00:00Z", "end": "2026-01-02T00:00:00Z"}
SPECS = {
    "JobRun": {"job": "report"},
    "DagRun": {"dag": "nightly"},
    "Backfill": {"job": "report", "from": "2026-01-01", "to": "2026-01-02"},
}
DEFINITIONS = """
kind: Plugin
metadata: {name: table}
spec:
  image: busybox:1.36
  command: [sh, -c, 'echo "$RUN_ACTION $NOTE"']
  actions: [Drop]
---
kind: Job
metadata: {name: report}
spec:
  params:
    - {name: COUNTRY, default: DE, pattern: "[A-Z]{2}"}
    - {name: NOTE, default: none, pattern: ".*"}
  task:
    uses: table
    env: [{name: PASSWORD, value: hunter2}]
"""


def run_of(kind="JobRun", metadata=None, **spec):
    subject = {} if "retryOf" in spec else SPECS[kind]
    return {"kind": kind, "metadata": {"generateName": "run-", **(metadata or {})}, "spec": {**subject, **spec}}


def refusal(user, obj):
    """Why the API server would not let the user create it, or None. Nothing is created."""
    body = {"apiVersion": "headrace.dev/v1alpha1", **obj}
    try:
        user.api.request("POST", user.api.path(obj["kind"], user.namespace), body, dryRun="All")
    except ApiError as error:
        return error.message
    return None


def bind(project, user, role, kind="ClusterRole"):
    group = "rbac.authorization.k8s.io"
    project.create(
        {
            "kind": "RoleBinding",
            "metadata": {"generateName": f"{user}-"},
            "roleRef": {"apiGroup": group, "kind": kind, "name": role},
            "subjects": [{"apiGroup": group, "kind": "User", "name": user}],
        }
    )
    return project.as_user(user)


@contextmanager
def guarded(project, **policies):
    """The chart's roles and policies for one namespace, whichever operator serves it, and a user for each role."""
    only = [f"--show-only=templates/{name}.yaml" for name in ("user-roles", "policies")]
    values = {"namespaces": [project.namespace], "roles": {"aggregate": False}, "policies": policies}
    objects = project.apply(render(project, values, *only, release=project.namespace))
    try:
        for role in ("viewer", "author", "runner"):
            setattr(project, role, bind(project, role, f"{project.namespace}-headrace-{role}"))
        # A policy takes a moment to come into force.
        for forged in (run_of(triggeredBy="ada"), run_of(action="Drop"), run_of(metadata={"finalizers": ["a.b/c"]})):
            forged["spec"].setdefault("triggeredBy", "runner")
            project.until(lambda forged=forged: "AdmissionPolicy" in (refusal(project.runner, forged) or ""))
        yield project
    finally:
        for obj in objects:
            project.delete(obj["kind"], obj["metadata"]["name"])


@pytest.fixture(scope="module")
def idle(cluster):
    """No operator serves it: the API server alone answers."""
    project = cluster.project("roles")
    with guarded(project):
        project.apply(DEFINITIONS)
        yield project
    project.close()
    project.release()


@pytest.fixture(scope="module")
def shop(new_project):
    project = new_project("security")
    with guarded(project):
        project.author.apply(DEFINITIONS)
        project.wait_condition("Job", "report")
        yield project
    project.close()


def finish(user, run):
    return user.wait_phase(run["kind"], user.create(run)["metadata"]["name"])


def pods_of(project, run):
    return project.list("Pod", {"headrace.dev/job-run": run["metadata"]["name"]})


def may(user, verb, resource, namespace=None):
    resource, _, subresource = resource.partition("/")
    resource, _, group = resource.partition(".")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    review = {"resourceAttributes": {**attributes, "namespace": namespace or user.namespace}}
    return user.create({"kind": "SelfSubjectAccessReview", "spec": review})["status"]["allowed"]


@pytest.mark.parametrize(
    ("verb", "resources", "allowed"),
    [
        ("list", "jobs.headrace.dev backfills.headrace.dev pods controllerrevisions.apps", "viewer runner author"),
        ("get", "pods/log", "viewer runner author"),
        ("create", "jobruns.headrace.dev dagruns.headrace.dev backfills.headrace.dev", "runner author"),
        ("delete", "jobruns.headrace.dev jobs.headrace.dev", "author"),
        ("create", "jobs.headrace.dev plugins.headrace.dev projectconfigs.headrace.dev configmaps", "author"),
        ("patch", "jobs.headrace.dev dags.headrace.dev globaldataproducts.headrace.dev configmaps", "author"),
        ("patch", "jobruns.headrace.dev/status jobs.headrace.dev/status pods cronjobs.batch", ""),
        ("create", "pods pods/exec jobs.batch controllerrevisions.apps", ""),
        ("get", "secrets", ""),
    ],
)
def test_each_role_has_its_rights_in_its_namespace_alone(idle, verb, resources, allowed):
    for resource in resources.split():
        granted = [role for role in ("viewer", "runner", "author") if may(getattr(idle, role), verb, resource)]
        assert granted == allowed.split(), resource
        assert not may(idle.author, verb, resource, "default"), resource


@pytest.mark.parametrize("kind", SPECS)
def test_triggered_by_is_the_real_user_or_left_out(idle, kind):
    assert refusal(idle.runner, run_of(kind)) is None
    assert refusal(idle.runner, run_of(kind, triggeredBy="runner")) is None
    assert "your user name, runner" in refusal(idle.runner, run_of(kind, triggeredBy="author"))
    for reserved in ("scheduler", "run-now", "product/ltv", "backfill/january"):
        assert "only the operator" in refusal(idle.author, run_of(kind, triggeredBy=reserved))


def test_a_user_named_scheduler_is_not_the_scheduler(idle):
    user = bind(idle, "scheduler", f"{idle.namespace}-headrace-runner")
    idle.until(lambda: refusal(user, run_of()) is None)
    assert "only the operator" in refusal(user, run_of(triggeredBy="scheduler"))


def test_triggered_by_can_be_required_in_the_namespaces_of_one_release(bare_project, idle):
    with guarded(bare_project, requireTriggeredBy=True):
        assert "set spec.triggeredBy to your user name, runner" in refusal(bare_project.runner, run_of())
        assert refusal(bare_project.runner, run_of(triggeredBy="runner")) is None
        assert refusal(idle.runner, run_of()) is None


@pytest.mark.parametrize("kind", SPECS)
def test_only_the_operator_sets_owners_and_its_own_annotations(idle, kind):
    uid = idle.get("Job", "report")["metadata"]["uid"]
    owner = {"apiVersion": "headrace.dev/v1alpha1", "kind": "Job", "name": "report", "uid": uid, "controller": True}
    key = "internal.headrace.dev/refresh"
    plain = idle.runner.create(run_of(kind))["metadata"]["name"]
    owned = idle.create(run_of(kind, {"ownerReferences": [owner], "annotations": {key: "1"}}))["metadata"]["name"]
    for metadata in ({"ownerReferences": [owner]}, {"annotations": {key: "2"}}):
        assert "only the operator" in refusal(idle.author, run_of(kind, metadata))
        with pytest.raises(ApiError, match="only the operator"):
            idle.author.patch(kind, plain, {"metadata": metadata})
    for metadata in ({"ownerReferences": None}, {"annotations": {key: "2"}}, {"annotations": None}):
        with pytest.raises(ApiError, match="only the operator"):
            idle.author.patch(kind, owned, {"metadata": metadata})
    assert idle.runner.patch(kind, owned, {"spec": {"cancel": True}})["spec"]["cancel"]


@pytest.mark.parametrize("kind", ["JobRun", "DagRun"])
def test_only_the_operator_stretches_a_tick(idle, kind):
    assert "spec.since" in refusal(idle.author, run_of(kind, scheduledTime=WINDOW["end"], since=WINDOW["start"]))


def test_a_runner_can_change_nothing_in_a_run_but_cancel(idle):
    run = {**run_of(metadata={"finalizers": ["headrace.dev/record"]}), "status": {"phase": "Succeeded"}}
    created = idle.runner.create(run)
    assert "phase" not in created["status"]
    for patch, subresource, cause in [
        ({"spec": {"job": "other"}}, None, "job cannot be changed"),
        ({"spec": {"action": "Preview"}}, None, "action cannot be changed"),
        ({"spec": {"triggeredBy": "scheduler"}}, None, "triggeredBy cannot be changed"),
        ({"spec": {"task": {"image": "other"}}}, None, "unknown field"),
        ({"metadata": {"finalizers": None}}, None, "finalizers"),
        ({"status": {"revision": "other"}}, "status", "forbidden"),
    ]:
        with pytest.raises(ApiError, match=cause):
            idle.runner.patch("JobRun", created["metadata"]["name"], patch, subresource)


@pytest.mark.parametrize(
    ("run", "for_runners"),
    [
        (run_of(action="Run", mode="Full"), True),
        (run_of(action="Preview"), True),
        (run_of("Backfill", downstream=False), True),
        (run_of(action="Drop"), False),
        (run_of(action="Invalidate", window=WINDOW), False),
        (run_of(action="MarkBuilt", window=WINDOW), False),
        (run_of("Backfill", downstream=True), False),
    ],
    ids=lambda value: str(value["spec"]) if isinstance(value, dict) else None,
)
def test_what_takes_data_back_or_waves_it_through_is_for_authors(idle, run, for_runners):
    name = idle.author.create(run)["metadata"]["name"]
    if for_runners:
        assert refusal(idle.runner, run) is None
    else:
        assert "those who may edit" in refusal(idle.runner, run)
        with pytest.raises(ApiError, match="those who may edit"):
            idle.runner.patch(run["kind"], name, {"spec": {"cancel": True}})


def test_who_may_edit_one_job_may_drop_that_one_alone(idle):
    rule = {"apiGroups": ["headrace.dev"], "resources": ["jobs"], "resourceNames": ["report"], "verbs": ["update"]}
    idle.create({"kind": "Role", "metadata": {"name": "one-job"}, "rules": [rule]})
    bind(idle, "ada", f"{idle.namespace}-headrace-runner")
    ada = bind(idle, "ada", "one-job", "Role")
    idle.until(lambda: refusal(ada, run_of(action="Drop")) is None)
    assert "may edit the Job ledger" in refusal(ada, run_of(job="ledger", action="Drop"))
    assert "those who may edit" in refusal(ada, run_of("Backfill", downstream=True))


@pytest.mark.parametrize(
    "params", [{"PATH": "/tmp"}, {"RUN_ACTION": "Drop"}, {"COUNTRY": "DE; echo more"}, {"COUNTRY": "DE\n"}], ids=str
)
def test_a_param_that_the_job_does_not_allow_starts_no_pod(shop, params):
    run = finish(shop.runner, run_of(params=params))
    assert (run["status"]["phase"], run["status"]["reason"]) == ("Failed", "InvalidParam")
    assert pods_of(shop, run) == []


def test_params_labels_and_annotations_leave_the_code_as_the_author_wrote_it(shop):
    note = "$(PASSWORD) {{ .JOB_NAME }} `id`"
    marks = {"headrace.dev/job": "ledger", "headrace.dev/step": "other", "may-reach-the-database": "true"}
    metadata = {"labels": marks, "annotations": {"sidecar.example.com/inject": "true"}}
    run = finish(shop.runner, run_of(metadata=metadata, params={"NOTE": note}, triggeredBy="runner"))
    assert (run["status"]["phase"], run["status"]["triggeredBy"]) == ("Succeeded", "runner")
    (pod,) = pods_of(shop, run)
    assert shop.viewer.logs(pod["metadata"]["name"]) == f"Run {note}\n"
    assert not marks.items() & pod["metadata"]["labels"].items()
    assert "sidecar.example.com/inject" not in pod["metadata"]["annotations"]


@pytest.mark.parametrize("action", ["Drop", "Invalidate", "MarkBuilt"])
def test_retry_of_does_not_let_a_runner_repeat_an_action(shop, action):
    original = finish(shop.author, run_of(action=action, window=WINDOW))
    assert original["status"]["phase"] == "Succeeded"
    retry = finish(shop.runner, run_of(retryOf=original["metadata"]["name"]))
    assert (retry["status"]["phase"], retry["status"]["reason"]) == ("Failed", "NotARun")
    assert pods_of(shop, retry) == []


def test_the_command_line_needs_no_more_than_the_roles(shop):
    name = headrace("run", "job/report", "--wait", "-o", "name", env=shop.runner.env).stdout
    run = shop.get("JobRun", name.strip().rpartition("/")[2])
    assert (run["spec"]["triggeredBy"], run["status"]["phase"]) == ("runner", "Succeeded")
    assert "Run none" in headrace("logs", run["metadata"]["name"], env=shop.viewer.env).stdout
    refused = headrace("drop", "report", "--yes", env=shop.runner.env, code=3)
    assert "Drop is for those who may edit the Job report" in refused.stderr

    shop.wait("Job", "report", lambda job: job["status"]["coverage"])
    state = headrace("state", "export", "report", env=shop.viewer.env).stdout
    assert "created" in shop.author.kubectl("apply", "--dry-run=server", "-f-", input=state).stdout


def test_a_run_with_the_name_and_labels_of_a_tick_does_not_stand_in_for_it(shop):
    labels = {"headrace.dev/job": "daily", "headrace.dev/managed": "true"}
    shop.runner.create(run_of(metadata={"name": "daily-20260102t0000", "labels": labels}, cancel=True))
    schedule = {"cron": "@daily", "startDate": "2026-01-02", "endDate": "2026-01-02", "fromStart": True}
    spec = {"schedule": schedule, "window": {"size": "1d"}, "task": {"uses": "table"}}
    shop.author.create({"kind": "Job", "metadata": {"name": "daily"}, "spec": spec})
    job = shop.wait("Job", "daily", lambda job: job["status"]["coverage"])
    assert job["status"]["coverage"] == [WINDOW]
    assert [run["name"] for run in job["status"]["recentRuns"]] != ["daily-20260102t0000"]


def test_a_run_with_the_labels_of_a_node_does_not_stand_in_for_it(shop):
    shop.author.create("{kind: Job, metadata: {name: failing}, spec: {task: {uses: table, command: ['false']}}}")
    shop.wait_condition("Job", "failing")
    labels = {"headrace.dev/dag-run": "checked", "headrace.dev/job": "failing"}
    forged = finish(shop.author, run_of(metadata={"labels": labels}, job="failing", action="MarkBuilt", window=WINDOW))
    assert forged["status"]["phase"] == "Succeeded"
    run = finish(shop.runner, {"kind": "DagRun", "metadata": {"name": "checked"}, "spec": {"select": ["failing"]}})
    assert run["status"]["phase"] == "Failed"
    assert not run["status"]["counts"].get("Succeeded")


def test_names_never_resolve_in_another_namespace(shop, project):
    """All that `project` names here exists, but in `shop`, which the same operator serves."""
    assets = {"name": "private", "labels": {"headrace.dev/assets": "true"}}
    shop.author.create({"kind": "ConfigMap", "metadata": assets, "data": {"a.txt": "private"}})
    box = {"image": "busybox:1.36"}
    specs = {
        "table": {"task": {"uses": "table"}},
        "private": {"task": box, "assets": {"configMaps": [{"name": "private"}]}},
        "report": {"task": box, "dependsOn": [{"job": "report"}]},
    }
    for wanted, spec in specs.items():
        project.create({"kind": "Job", "metadata": {"name": f"wants-{wanted}"}, "spec": spec})
        job = project.wait_condition("Job", f"wants-{wanted}", "Reconciling")
        assert wanted in condition(job, "Reconciling")["message"]
    run = project.wait_phase("JobRun", project.create(run_of())["metadata"]["name"], "Waiting")
    assert run["status"]["reason"] == "WaitingForDefinition"
    assert project.list("Pod") == []

    assert "spec.job" in refusal(project, run_of(job=f"{shop.namespace}/report"))
    assert "forbidden" in refusal(project.as_user("author"), run_of())
