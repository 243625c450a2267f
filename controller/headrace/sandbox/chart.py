"""Installs the chart that ships with the package, on a sandbox or on a cluster that the user names."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import headrace
from headrace.sandbox.cluster import Sandbox
from headrace.sandbox.host import SandboxError, run

NAMESPACE = "headrace-system"
RELEASE = "headrace"


def shipped(name: str) -> Path:
    """charts, crds or examples: inside the package when it came from a wheel, else in the checkout."""
    package = Path(headrace.__file__).parent
    return package / "share" / name if (package / "share").exists() else package.parents[1] / name


@dataclass(frozen=True)
class Target:
    """A cluster, always by the name of its context, so that the current one is never used by accident."""

    context: str
    env: dict[str, str]

    @classmethod
    def of(cls, cluster: Sandbox) -> "Target":
        caches = {
            "KUBECACHEDIR": str(cluster.folder / "kubectl-cache"),
            "HELM_CACHE_HOME": str(cluster.folder / "helm"),
        }
        return cls("headrace-sandbox", {**os.environ, **cluster.env, **caches})

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return run("kubectl", f"--context={self.context}", *arguments, env=self.env, stdin=stdin)

    def helm(self, *arguments: str | Path, stdin: str = "") -> str:
        return run("helm", f"--kube-context={self.context}", *arguments, env=self.env, stdin=stdin)


def image_values(reference: str) -> dict[str, str]:
    repository, _, tag = reference.rpartition(":")
    if not repository or not tag or "/" in tag or "@" in reference:
        raise SandboxError(f"{reference!r} is not REPOSITORY:TAG, as in registry.example.com/headrace-task:0.1.0")
    return {"repository": repository, "tag": tag}


def install(target: Target, image: str, task_image: str, namespaces: Sequence[str] = ()) -> None:
    """Install or upgrade, with one replica, and wait until the operator is ready."""
    images = {"image": image_values(image), "taskImage": image_values(task_image)}
    values = {**images, "namespaces": list(namespaces), "replicas": 1}
    target.helm(
        *("upgrade", "--install", RELEASE, shipped("charts") / "headrace", "--values=-"),
        *(f"--namespace={NAMESPACE}", "--create-namespace", "--take-ownership", "--wait"),
        stdin=json.dumps(values),
    )
