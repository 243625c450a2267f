"""The `headrace` command. A subcommand's module loads only when it is called, so `--help` stays quick."""

from importlib import import_module

import click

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
        "state": ("state", "Export what is built"),
        "uninstall": ("uninstall", "Remove Headrace's resources from a cluster"),
        "sandbox": ("sandbox", "Start or stop a local cluster"),
        "demo": ("demo", "Run the example pipeline"),
    },
}
_MODULES = {name: module for section in _SECTIONS.values() for name, (module, _) in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"headrace.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="headrace")
def main() -> None:
    """Data pipelines on Kubernetes, from YAML in Git."""
