"""Manifests and verbs for tests of the operator's behaviour, with busybox pods."""

import json
import secrets
from datetime import datetime
from itertools import pairwise

from tests.support.api import documents
from tests.support.project import FINAL_PHASES, condition

IMAGE = "busybox:1.36"
SHOW_INPUTS = 'cat "$INPUTS_FILE"'
# A cron whose next tick no test lives to see, unless it runs at this minute of a leap day.
RARELY = "17 3 29 2 *"
# Runs in the pool "closed" of such a project get their window and their products, and then no pod.
CLOSED = {"closed": 0}


def sh(script, **fields):
    return {"image": IMAGE, "command": ["sh", "-ec", script], **fields}


def resource(kind, name, **spec):
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def job(name, task="true", after=(), **spec):
    """`task` is a step or a script, and `after` the names of upstream Jobs."""
    if after:
        spec["dependsOn"] = [*spec.get("dependsOn", ()), *({"job": each} for each in after)]
    return resource("Job", name, task=sh(task) if isinstance(task, str) else task, **spec)


def hook(name, when, step="true", **fields):
    return {"name": name, "when": when, **(sh(step) if isinstance(step, str) else step), **fields}


def dag(name, **spec):
    return resource("Dag", name, **spec)


def product(name, **spec):
    return resource("GlobalDataProduct", name, **spec)


def config(**spec):
    return resource("ProjectConfig", "default", **spec)


def sql(text, **assets):
    return {"files": {"query.sql": text}, **assets}


def report(**result):
    """A script that reports this result."""
    return f"echo '{json.dumps(result)}' > /dev/termination-log"


def past(cron, start, end, **schedule):
    """A schedule whose ticks are all over. They run at once with fromStart, and otherwise only in a Backfill."""
    return {"cron": cron, "startDate": start, "endDate": end, **schedule}


def day(number, hour=0):
    """An instant in January 2025."""
    return f"2025-01-{number:02}T{hour:02}:00:00Z"


def span(start, end):
    return {"start": start, "end": end}


def days(first, end):
    return span(day(first), day(end))


def name_of(obj):
    return obj if isinstance(obj, str) else obj["metadata"]["name"]


def instant(text):
    return datetime.fromisoformat(text)


def define(project, *definitions):
    """Apply them, and wait until each is Ready."""
    project.apply(definitions)
    for each in documents(definitions):
        project.wait_condition(each["kind"], name_of(each))


def trouble(project, kind, name, type_="Stalled"):
    """The message of that condition, once it holds."""
    return condition(project.wait_condition(kind, name, type_), type_)["message"]


def start(project, kind="JobRun", name=None, **spec):
    """Create a run or a Backfill, and return its name."""
    name = name or f"{spec.get('job') or spec.get('dag') or 'run'}-{secrets.token_hex(3)}"
    return name_of(project.create(resource(kind, name, **spec)))


def run_job(project, name, phase="Succeeded", **spec):
    return project.wait_phase("JobRun", start(project, job=name, **spec), phase)


def run_dag(project, phase="Succeeded", **spec):
    return project.wait_phase("DagRun", start(project, "DagRun", **spec), phase)


def mark_built(project, name, window):
    return run_job(project, name, action="MarkBuilt", window=window)


def cancel(project, kind, name):
    project.patch(kind, name_of(name), {"spec": {"cancel": True}})
    return project.wait_phase(kind, name_of(name), "Cancelled")


def wait_status(project, kind, name, **expected):
    """The status, once these fields have these values. An empty field counts as None."""

    def matches(obj):
        return all((obj["status"].get(field) or None) == (value or None) for field, value in expected.items())

    return project.wait(kind, name_of(name), matches)["status"]


def waiting(project, name, text, kind="JobRun"):
    """The run, once it is Waiting with that text in its message."""

    def says_so(run):
        status = run["status"]
        assert status["phase"] not in FINAL_PHASES, f"{name_of(run)} ended {status['phase']}: {status['message']}"
        return status["phase"] == "Waiting" and text in status["message"]

    return project.wait(kind, name_of(name), says_so)


def runs_of(project, name, count=None, phases=None, kind="JobRun"):
    """The runs of a Job or Dag without its actions, oldest tick first, once at least `count` are in those phases."""

    def own(runs):
        found = (run for run in runs if name in (run["spec"].get(kind[:3].lower()), run["status"].get("job")))
        found = (run for run in found if run["spec"].get("action", "Run") == "Run")
        return sorted(found, key=lambda run: (run["spec"].get("scheduledTime", ""), name_of(run)))

    def enough(runs):
        return sum(phases is None or run["status"].get("phase") in phases for run in own(runs)) >= (count or 0)

    return own(project.wait_list(kind, enough))


def succeeded(project, name, count, kind="JobRun"):
    return runs_of(project, name, count, ["Succeeded"], kind)


def windows(runs):
    return [run["status"]["window"] for run in runs]


def nodes(project, dag_run):
    """The JobRuns of a DagRun, by Job."""
    return {run["spec"]["job"]: run for run in project.list("JobRun", {"headrace.dev/dag-run": name_of(dag_run)})}


def node(project, dag_run, name):
    """The name of that node's JobRun, once it exists."""
    labels = {"headrace.dev/dag-run": name_of(dag_run), "headrace.dev/job": name}
    return name_of(project.wait_list("JobRun", labels=labels)[0])


def phases(runs):
    return {name: run["status"]["phase"] for name, run in runs.items()}


def steps(run):
    return {step["name"]: step for step in run["status"].get("steps", [])}


def in_order(*parts):
    """Whether each of these runs or steps ended before the next began."""
    times = [part.get("status", part) for part in parts]
    return all(instant(a["finishTime"]) <= instant(b["startTime"]) for a, b in pairwise(times))


def pods(project, run):
    return project.list("Pod", {"headrace.dev/job-run": name_of(run)})


def log(project, run, step="task"):
    return project.logs(steps(run)[step]["pod"])


def given(project, run):
    """The INPUTS_FILE of a run of SHOW_INPUTS."""
    return json.loads(log(project, run))


def events(project, name, reason):
    """The Events of that object with that reason, once there is one."""

    def own(found):
        return [each for each in found if (each["involvedObject"]["name"], each["reason"]) == (name_of(name), reason)]

    return own(project.wait_list("Event", own))


def settle(project):
    """Wait until the operator has got to a change made after all earlier ones, before asserting that it did nothing."""
    for _ in range(2):
        name = f"probe-{secrets.token_hex(3)}"
        define(project, resource("Plugin", name, image=IMAGE))


class Gate:
    """A folder that the test shares with pods, at /gate, so that they go on when the test says so."""

    def __init__(self, project):
        self._project = project
        self.folder = project.cluster.folder / "volumes" / f"{project.namespace}.gate"
        self.folder.mkdir()
        self.folder.chmod(0o777)

    def step(self, script, **fields):
        """A step that sees the folder, and does not wait."""
        pod = {"volumes": [{"name": "gate", "hostPath": {"path": str(self.folder)}}], **fields.pop("pod", {})}
        return sh(script, pod=pod, volumeMounts=[{"name": "gate", "mountPath": "/gate"}], **fields)

    def held(self, then="true", on_term="exit 143", **fields):
        """A step that waits until the gate is opened for its run or its Job."""
        wait = 'until [ -e "/gate/$RUN_ID" ] || [ -e "/gate/$JOB_NAME" ]; do sleep 0.2; done'
        return self.step(f"trap '{on_term}' TERM; touch /gate/$HOSTNAME.here; {wait}; {then}", **fields)

    def open(self, *names):
        for name in names:
            (self.folder / name_of(name)).touch()

    def close(self, name):
        (self.folder / name_of(name)).unlink()

    def reached(self, run, attempt=1, step="task"):
        """The name of that attempt's pod, once it stands at the gate."""
        found = self._project.wait("JobRun", name_of(run), lambda run: steps(run)[step]["attempts"] == attempt)
        pod = steps(found)[step]["pod"]
        self._project.until((self.folder / f"{pod}.here").exists, interval=0.1)
        return pod
