"""The chart, rendered."""

import json

from tests.support import ROOT
from tests.support.api import documents

CHART = ROOT / "charts/headrace"


def template(project, values=None, *flags, release="headrace", **options):
    """`helm template`, for the project's namespace. Returns the CompletedProcess."""
    command = ("helm", "template", release, CHART, "--kube-version=1.34", "--namespace", project.namespace)
    return project.run(*command, "--values=-", *flags, input=json.dumps(values or {}), **options)


def render(project, values=None, *flags, release="headrace"):
    """The objects, but for the CRDs, which are slow to parse."""
    values = {**(values or {}), "crds": {"install": False}}
    return list(documents(template(project, values, *flags, release=release).stdout))


def of_kind(objects, kind):
    return [one for one in objects if one["kind"] == kind]
