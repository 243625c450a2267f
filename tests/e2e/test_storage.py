"""Data and results pass between real pods through OUTPUT_URI, INPUTS_FILE and the termination log."""

import json

import pyarrow.fs
import pytest

from tests.plugins import installed, servers

PRODUCER = """
import socket
from headrace import task

day = task.window().start.day
fails = day == 3 or (day == 1 and socket.gethostname().endswith("-task-1"))
task.write({"day": [day], "good": [not fails]}, "broken.parquet" if fails else "data.parquet")
task.result(day=day)
assert not fails
"""
CONSUMER = """
from headrace import task

given = [[one.run, one.window.start.day, one.result["outputs"]["day"]] for one in task.inputs("producer")]
task.result(given=given, rows=task.read("producer").to_dict("records"))
"""


def apply(project, kind, name, **spec):
    project.apply({"kind": kind, "metadata": {"name": name}, "spec": spec})


def start(project, name, job, first=1, end=2):
    window = {"start": f"2025-03-0{first}T00:00:00Z", "end": f"2025-03-0{end}T00:00:00Z"}
    apply(project, "JobRun", name, job=job, window=window)


def ended(project, name, phase="Succeeded"):
    return project.wait_phase("JobRun", name, phase)["status"]


def shell(script):
    return {"image": "busybox:1.36", "command": ["sh", "-ec", script]}


@pytest.fixture
def claim(project):
    """Sets up the storage, and gives a function that lists the names of its files."""
    folder = project.claim("lake")
    apply(project, "ProjectConfig", "default", storage={"claimName": "lake"})
    return lambda: [path.name for path in folder.rglob("*.parquet")]


@pytest.fixture
def s3(project):
    with servers.s3(project.cluster.host_ip) as (env, lake):
        project.apply({"kind": "Secret", "metadata": {"name": "s3"}, "stringData": env})
        variables = [{"name": key, "valueFrom": {"secretKeyRef": {"name": "s3", "key": key}}} for key in env]
        apply(project, "ProjectConfig", "default", storage={"uri": "s3://lake/runs/"}, env=variables)
        everything = pyarrow.fs.FileSelector("lake/runs", recursive=True)
        yield lambda: [entry.base_name for entry in lake.get_file_info(everything) if entry.is_file]


@pytest.mark.parametrize("storage", ["claim", pytest.param("s3", marks=pytest.mark.server)])
def test_a_consumer_reads_every_good_output_and_no_failed_attempts(project, images, storage, request):
    files = request.getfixturevalue(storage)
    installed.ensure_plugins(project)
    python = {"task": {"uses": "python"}}
    apply(
        project, "Job", "producer", **python, assets={"files": {"main.py": PRODUCER}}, retry={"limit": 1, "delay": "1s"}
    )
    apply(
        project, "Job", "consumer", **python, assets={"files": {"main.py": CONSUMER}}, dependsOn=[{"job": "producer"}]
    )
    project.wait_condition("ProjectConfig", "default")
    for day in (1, 2, 3):
        start(project, f"day-{day}", "producer", day, day + 1)
    assert [ended(project, name)["steps"][0]["attempts"] for name in ("day-1", "day-2")] == [2, 1]
    assert "output" not in ended(project, "day-3", "Failed")
    assert sorted(files()) == ["broken.parquet"] * 3 + ["data.parquet"] * 2

    start(project, "read", "consumer", 1, 4)
    assert ended(project, "read")["result"]["outputs"] == {
        "given": [["day-2", 2, 2], ["day-1", 1, 1]],
        "rows": [{"day": 2, "good": True}, {"day": 1, "good": True}],
    }


def test_any_image_gets_a_products_files_and_cannot_change_them(project, claim):
    # The pod mounts the storage's claim for its own ends too.
    pod = {"volumes": [{"name": "own", "persistentVolumeClaim": {"claimName": "lake"}}]}
    write = shell('echo 42 > "$OUTPUT_URI/answer"; echo \'{"rows": 1}\' > /dev/termination-log')
    hook = {"name": "check", "when": "Post", **shell('grep 42 "$TASK_OUTPUT_URI/answer"')}
    read = shell("""
        uri=$(sed 's/.*"uri": *"\\([^"]*\\)".*/\\1/' "$INPUTS_FILE")
        if touch "$uri/more"; then exit 1; fi
        exec > /dev/termination-log
        printf '{"outputs": {"answer": %s, "inputs": %s}}' "$(cat "$uri/answer")" "$(cat "$INPUTS_FILE")"
    """)
    apply(project, "Job", "think", task=write, hooks=[hook])
    apply(project, "GlobalDataProduct", "answers", job="think")
    mounts = [{"name": "own", "mountPath": "/own", "subPath": "own"}]
    apply(project, "Job", "ask", task=read | {"volumeMounts": mounts}, pod=pod, dependsOn=[{"product": "answers"}])
    project.wait_condition("ProjectConfig", "default")
    start(project, "ask", "ask")
    outputs = ended(project, "ask")["result"]["outputs"]
    (partition,) = outputs["inputs"]["answers"]["think"]
    assert (outputs["answer"], partition["result"], sorted(partition)) == (
        42,
        {"rows": 1},
        ["result", "run", "uri", "window"],
    )


def test_a_result_that_cannot_be_read_fails_the_run_with_the_cause(project):
    results = {
        "large": (json.dumps({"outputs": {"text": "x" * 5000}}), "more than 4,096 bytes"),
        "prose": ("all done", "not JSON"),
        "mistyped": ('{"rows": "many"}', "a wrong rows"),
    }
    for name, (text, _) in results.items():
        apply(project, "Job", name, task=shell(f"echo '{text}' > /dev/termination-log"))
        start(project, name, name)
    for name, (_, words) in results.items():
        assert words in ended(project, name, "Failed")["message"]
