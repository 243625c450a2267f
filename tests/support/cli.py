"""The command line inside the test's own process, which saves a second of start-up for each call."""

import json
from textwrap import dedent

from click.testing import CliRunner

from headrace.cli.main import main


def headrace(*arguments, input=None, code=0, env=None):
    """Returns click's Result. An exception other than an exit fails the test, as a traceback would fail a user."""
    result = CliRunner().invoke(main, list(map(str, arguments)), input=input, env=env, catch_exceptions=False)
    assert result.exit_code == code, f"headrace {' '.join(map(str, arguments))}: {result.exit_code}\n{result.output}"
    return result


def answer(*arguments, **options):
    """What it prints with -o json."""
    return json.loads(headrace(*arguments, "-o", "json", **options).stdout)


def manifest(kind, name, spec):
    """One document. `spec` is a dict, one line of YAML without its braces, or several lines that start on line 5."""
    head = f"apiVersion: headrace.dev/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:"
    if isinstance(spec, dict):
        return f"{head} {json.dumps(spec)}\n---\n"
    if "\n" not in spec:
        return f"{head} {{{spec}}}\n---\n"
    return head + "".join(f"\n  {line}" for line in dedent(spec).strip("\n").splitlines()) + "\n---\n"


def job(name, spec=""):
    """A Job that does nothing, with more fields from one line of YAML."""
    return manifest("Job", name, f"task: {{image: busybox:1.36, command: ['true']}}, {spec}")
