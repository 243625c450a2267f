"""Which tool applies a definition. A change that is made behind such a tool's back is undone at its next sync."""

from typing import Literal

from headrace.api.base import Json
from headrace.views.base import View


class Manager(View):
    tool: Literal["Argo CD", "Flux", "Helm"]
    name: str  # of the Application, Kustomization or release, where it is known

    def __str__(self) -> str:
        return f"{self.tool} ({self.name})" if self.name else self.tool


def manager_of(body: Json) -> Manager | None:
    """`body` is the object as the API server sends it."""
    meta = body["metadata"]
    labels, annotations = meta.get("labels") or {}, meta.get("annotations") or {}
    writers = {entry.get("manager") for entry in meta.get("managedFields") or ()}
    if tracking := annotations.get("argocd.argoproj.io/tracking-id"):
        return Manager(tool="Argo CD", name=tracking.partition(":")[0])
    # Argo CD 2 tracks by app.kubernetes.io/instance, which many other tools set too.
    if "argocd.argoproj.io/instance" in labels or "argocd-controller" in writers:
        name = labels.get("argocd.argoproj.io/instance") or labels.get("app.kubernetes.io/instance", "")
        return Manager(tool="Argo CD", name=name)
    for label in ("kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"):
        if label in labels:
            return Manager(tool="Flux", name=labels[label])
    if release := annotations.get("meta.helm.sh/release-name"):
        return Manager(tool="Helm", name=release)
    return None
