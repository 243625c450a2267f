"""The built-in Plugins, for tests on a cluster."""

from headrace.api.builtin_plugins import builtin_plugins
from headrace.sandbox import images
from tests.support.cluster import OPERATOR


def ensure_plugins(project):
    """The chart brings them; beside an operator that runs as a local process, they go into the namespace."""
    if OPERATOR == "local":
        project.apply([{"kind": "Plugin", **plugin.to_json()} for plugin in builtin_plugins(images.TASK).values()])
