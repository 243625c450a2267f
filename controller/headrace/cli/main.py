"""The `headrace` command. A subcommand's module loads only when it is called, so `--help` stays quick."""

import os
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem

from headrace.cli.errors import reported

# Section -> command -> (module in this package, summary). The module holds a click command named like the command.
_SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Run": {
        "run": ("run", "Start a Job, a Dag or a selection"),
        "cancel": ("control", "Cancel a run or a backfill"),
        "retry": ("run", "Run again what did not succeed"),
        "backfill": ("backfill", "Run over a range of past data"),
        "suspend": ("control", "Switch a schedule off"),
        "resume": ("control", "Switch a schedule on"),
        "drop": ("table", "Delete a Job's table"),
    },
    "Inspect": {
        "status": ("status", "Show what failed or waits, why, and what it blocks"),
        "runs": ("runs", "List runs"),
        "logs": ("logs", "Print a run's logs"),
        "lineage": ("lineage", "Show what lies upstream and downstream"),
        "preview": ("table", "Show a Job's first rows"),
        "ui": ("ui", "Open the web page"),
    },
    "Work on files, with no cluster": {
        "init": ("init", "Scaffold a project or a Job"),
        "validate": ("validate", "Check manifests"),
        "render": ("offline", "Print a Job's window, environment and assets at a time"),
        "ticks": ("offline", "Print a schedule's next ticks"),
        "ls": ("offline", "List the Jobs that a selection picks"),
        "freshness": ("offline", "Print when a product goes out of date"),
        "diff": ("diff", "Show what a change affects"),
    },
    "Operate": {
        "operator": ("operator", "Run the operator"),
        "crds": ("crds", "Print or write the CRDs"),
        "schema": ("schema", "Write JSON Schemas for editors"),
        "state": ("state", "Export what is built"),
        "uninstall": ("uninstall", "Remove Headrace's resources from a cluster"),
        "sandbox": ("sandbox", "Start or stop a local cluster"),
        "demo": ("demo", "Run the example pipeline"),
        "completion": ("completion", "Print a shell's completion script"),
    },
}
_COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}
# Options that kubectl also takes before the command, each with how many words it spans.
_LEADING = {"-n": 2, "--namespace": 2, "--context": 2, "--kubeconfig": 2, "-A": 1, "--all-namespaces": 1}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"headrace.cli.{_COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lead = 0
        while lead < len(args) and (option := args[lead].partition("="))[0] in _LEADING:
            lead += 1 if option[1] else _LEADING[option[0]]
        return super().parse_args(ctx, [*args[lead:], *args[:lead]])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing and (near := get_close_matches(args[0], _COMMANDS)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        with reported():
            return super().invoke(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        matches = (name for name in _COMMANDS if name.startswith(incomplete))
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=_COMMANDS[name][1]) for name in matches), *options]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="headrace")
def main() -> None:
    """Data pipelines on Kubernetes, from YAML in Git."""


def kubectl_plugin() -> None:
    main(prog_name="kubectl headrace")
