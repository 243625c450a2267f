"""Resources as models, from only what a test cares about."""

import pytest
import yaml

from headrace.api.builtin import ConfigMap
from headrace.api.job import Job
from headrace.api.plugin import Plugin
from headrace.api.project import ProjectSpec
from headrace.core.resolve import resolve


def fields(source):
    """A dict, from one or from YAML, whose outer braces may be left out on one line."""
    if isinstance(source, dict):
        return source
    return yaml.safe_load(source if "\n" in source else f"{{{source}}}")


def model(kind, name, spec=None, **rest):
    metadata = {"name": name, "namespace": "shop", "uid": f"uid-of-{name}", **rest.pop("metadata", {})}
    return kind.model_validate({"metadata": metadata, "spec": fields(spec or {}), **rest})


def resolved(spec="", *, project="", plugins=None, config_maps=None):
    """The Job `orders`, whose task is busybox unless the spec has one. None stands for what is not applied."""
    return resolve(
        model(Job, "orders", {"task": {"image": "busybox"}, **fields(spec)}),
        ProjectSpec.model_validate(fields(project)),
        {name: body and model(Plugin, name, body) for name, body in (plugins or {}).items()},
        {name: body and model(ConfigMap, name, **fields(body)) for name, body in (config_maps or {}).items()},
    )


def refused(kind, reason, words):
    """Expects a Problem of that kind, with that reason and those words in its message."""
    return pytest.raises(kind, check=lambda problem: problem.reason == reason and words in problem.message)
