"""Addresses outside the cluster, from the templates in a ProjectConfig's `links`."""

import re
from urllib.parse import quote

from headrace.api.job import Job
from headrace.api.jobrun import JobRun
from headrace.api.project import Links


def table_link(links: Links, job: Job) -> str | None:
    if not (destination := job.spec.destination):
        return None
    *qualifiers, table = (part.strip('"`[]') for part in destination.split("."))
    schema = qualifiers[-1] if qualifiers else ""
    return _fill(
        links.table, destination=destination, schema=schema, table=table, job=job.name, namespace=job.namespace
    )


def logs_link(links: Links, run: JobRun, pod: str) -> str | None:
    return _fill(links.logs, namespace=run.namespace, pod=pod, run=run.name, job=run.subject or "")


def _fill(template: str | None, **values: str) -> str | None:
    """None unless it is a web address: `javascript:` and `data:` would run with the reader's rights."""
    template = (template or "").strip()
    if not template.lower().startswith(("https://", "http://")):
        return None
    # Not str.format: other braces stay, as in the JSON of a Grafana address.
    return re.sub(rf"\{{({'|'.join(values)})\}}", lambda match: quote(values[match[1]], safe=""), template)
