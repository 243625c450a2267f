"""A namespace, and the verbs that tests use on it. Objects are plain dicts."""

import copy
import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress

import yaml

from tests.support.api import GROUP_VERSION, Api, ApiError, documents, selector

# Generous, since it is only ever spent on a failure.
TIMEOUT = float(os.environ.get("HEADRACE_TEST_TIMEOUT", 120))
KINDS = ("Job", "Dag", "GlobalDataProduct", "Backfill", "DagRun", "JobRun")
FINAL_PHASES = {"Succeeded", "PartiallySucceeded", "PartiallyFailed", "Failed", "Cancelled"}


def _holds(predicate, *arguments):
    """A field that is not there yet means "not yet"."""
    try:
        return predicate(*arguments)
    except (KeyError, IndexError):
        return None


def condition(obj, type_):
    """The condition of that type, or {}."""
    return next((one for one in obj.get("status", {}).get("conditions", []) if one["type"] == type_), {})


class Project:
    def __init__(self, cluster, namespace, operator_log=lambda: ""):
        self.cluster, self.namespace, self.operator_log = cluster, namespace, operator_log
        self.api = cluster.api
        self.operator = None
        self._user = None

    def open(self):
        self.create({"kind": "Namespace", "metadata": {"name": self.namespace}})
        self.wait("ServiceAccount", "default")
        return self

    def close(self):
        self.delete("Namespace", self.namespace, missing_ok=True)

    def release(self):
        """Take Headrace's finalizers off, for when no operator is left to."""
        for kind in (*KINDS, "Pod"):
            with suppress(ApiError):
                for obj in self.list(kind):
                    if obj["metadata"].get("finalizers"):
                        with suppress(ApiError):
                            self.patch(kind, obj["metadata"]["name"], {"metadata": {"finalizers": None}})

    def as_user(self, user):
        """The same namespace, as a user with only the rights that the test binds."""
        other = copy.copy(self)
        other.api, other._user = Api(self.cluster.kubeconfig, user), user
        return other

    def apply(self, *sources):
        """Server-side apply. Returns the object, or a list if there were several."""
        query = {"fieldManager": "test", "force": "true", "fieldValidation": "Strict"}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        results = [
            self.api.request("PATCH", f"{path}/{body['metadata']['name']}", body, headers, **query)
            for path, body in map(self._address, documents(*sources))
        ]
        return results[0] if len(results) == 1 else results

    def create(self, *sources):
        results = [
            self.api.request("POST", path, body, fieldManager="test", fieldValidation="Strict")
            for path, body in map(self._address, documents(*sources))
        ]
        return results[0] if len(results) == 1 else results

    def _address(self, document):
        kind = document["kind"]
        if "apiVersion" in document and document["apiVersion"] != GROUP_VERSION:
            kind = f"{document['apiVersion'].rpartition('/')[0]}/{kind}"
        api_version, bare, _, _ = self.api.resolve(kind)
        namespace = document.get("metadata", {}).get("namespace", self.namespace)
        return self.api.path(kind, namespace), {"apiVersion": api_version, **document, "kind": bare}

    def get(self, kind, name):
        """The object, or None."""
        path = self.api.path(kind, self.namespace, name)
        try:
            return self.api.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind, labels=None):
        return self.api.list(kind, self.namespace, labelSelector=selector(labels))["items"]

    def patch(self, kind, name, patch, subresource=None):
        """A merge patch for a dict, a JSON patch for a list."""
        headers = {"Content-Type": f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"}
        path = self.api.path(kind, self.namespace, name, subresource)
        return self.api.request("PATCH", path, patch, headers, fieldManager="test", fieldValidation="Strict")

    def delete(self, kind, name, missing_ok=False, **options):
        """Does not wait. Options are those of DeleteOptions, such as gracePeriodSeconds."""
        try:
            body = {"propagationPolicy": "Background", **options}
            self.api.request("DELETE", self.api.path(kind, self.namespace, name), body)
        except ApiError as error:
            if not (missing_ok and error.status == 404):
                raise

    def wait(self, kind, name, predicate=lambda obj: True, timeout=TIMEOUT):
        """The object, once it exists and satisfies the predicate."""
        for objects in self.api.follow(kind, self.namespace, timeout, fieldSelector=f"metadata.name={name}"):
            if objects and _holds(predicate, objects[0]):
                return objects[0]
        raise AssertionError(f"{kind} {name} did not get there in {timeout:g} s")

    def wait_phase(self, kind, name, *phases, timeout=TIMEOUT):
        """The object, once in one of the phases (default: any final one). Fails at once if it ends in another."""
        phases = set(phases) or FINAL_PHASES
        obj = self.wait(kind, name, lambda obj: obj["status"]["phase"] in phases | FINAL_PHASES, timeout)
        status = obj["status"]
        assert status["phase"] in phases, f"{kind} {name} ended {status['phase']}: {status.get('message')}"
        return obj

    def wait_condition(self, kind, name, type_="Ready", status="True", timeout=TIMEOUT):
        """The object, once the operator has seen its latest spec and the condition has that status."""

        def reached(obj):
            seen = obj["status"].get("observedGeneration", obj["metadata"].get("generation"))
            return seen == obj["metadata"].get("generation") and condition(obj, type_)["status"] == status

        return self.wait(kind, name, reached, timeout)

    def wait_list(self, kind, predicate=bool, labels=None, timeout=TIMEOUT):
        """The list of objects, once it satisfies the predicate (default: is not empty)."""
        for objects in self.api.follow(kind, self.namespace, timeout, labelSelector=selector(labels)):
            if _holds(predicate, objects):
                return objects
        raise AssertionError(f"the {kind} objects did not get there in {timeout:g} s")

    def wait_gone(self, kind, name, timeout=TIMEOUT):
        if all(self.api.follow(kind, self.namespace, timeout, fieldSelector=f"metadata.name={name}")):
            raise AssertionError(f"{kind} {name} is still there after {timeout:g} s")

    def until(self, check, timeout=TIMEOUT, interval=0.25):
        """Poll for the first true value of `check()`: for what no watch can see."""
        deadline = time.monotonic() + timeout
        while not (value := _holds(check)):
            assert time.monotonic() < deadline, f"still {value!r} after {timeout:g} s"
            time.sleep(interval)
        return value

    def logs(self, pod, container=None):
        if container is None:
            names = [one["name"] for one in self.get("Pod", pod)["spec"]["containers"]]
            container = "main" if "main" in names else names[0]
        return self.api.send("GET", self.api.path("Pod", self.namespace, pod, "log"), container=container).data.decode()

    def claim(self, name):
        """Make a bound, world-writable claim, and return its folder on the host."""
        return self.cluster.claim(self.namespace, name)

    @property
    def env(self):
        """An environment whose kubeconfig has this namespace (and user) as its current context."""
        config = yaml.safe_load(self.cluster.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = self.namespace
        if self._user:
            config["users"][0]["user"]["as"] = self._user
        # Named after its content: two clusters of one run may each have a namespace of this name.
        text = yaml.safe_dump(config)
        path = self.cluster.scratch / f"{os.getpid()}.{hashlib.sha256(text.encode()).hexdigest()[:16]}.kubeconfig"
        if not path.exists():
            path.write_text(text)
        cache = {"KUBECACHEDIR": str(self.cluster.scratch / "kubectl")}
        return {**os.environ, **self.cluster.env, **cache, "KUBECONFIG": str(path)}

    def run(self, *command, check=True, input=None, env=None, timeout=TIMEOUT, cwd=None):
        """Run a program (helm, flux, ...) against this namespace. Returns the CompletedProcess, with text output."""
        command = [str(part) for part in command]
        env = {**self.env, **(env or {})}
        done = subprocess.run(command, input=input, env=env, cwd=cwd, capture_output=True, text=True, timeout=timeout)
        assert not (check and done.returncode), (
            f"{' '.join(command)}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", *arguments, **options)

    def headrace(self, *arguments, **options):
        return self.run(sys.executable, "-m", "headrace", *arguments, **options)

    def describe(self):
        """What a failed test prints: every status in the namespace, and the end of the operator's log."""
        lines = []
        for kind in KINDS:
            with suppress(ApiError):
                for obj in self.list(kind)[:15]:
                    lines.append(yaml.safe_dump({f"{kind}/{obj['metadata']['name']}": obj.get("status")}, width=160))
        for pod in self.list("Pod")[:15]:
            states = {one["name"]: one["state"] for one in pod["status"].get("containerStatuses", [])}
            lines.append(f"Pod/{pod['metadata']['name']}: {pod['status']['phase']} {states}\n")
        warnings = [
            event for event in self.list("Event") if event["type"] == "Warning" and "DNS" not in event["reason"]
        ]
        lines += [f"Event/{event['involvedObject']['name']}: {event['message']}\n" for event in warnings[-15:]]
        # Drop the lines about other tests' namespaces.
        prefix = self.cluster.prefix
        log = [line for line in self.operator_log().splitlines() if self.namespace in line or prefix not in line]
        return "".join(lines) + "\nThe operator's log ends:\n" + "\n".join(log[-60:])
