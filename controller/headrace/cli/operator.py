"""`headrace operator`."""

import asyncio
import logging
from pathlib import Path
from typing import Any

import click


@click.command()
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="Serve only this namespace or glob. Repeatable.",
)
@click.option("--context", help="The kubeconfig context. Default: the current one.")
@click.option("--kubeconfig", metavar="FILE", help="The kubeconfig. Default: as for kubectl.")
@click.option("--plugin-namespace", metavar="NAME", help="Where shared Plugins and the Lease are. Default: its own.")
@click.option("--leader-elect", is_flag=True, help="Act only while holding a Lease, so that replicas can stand by.")
@click.option("--port", type=click.IntRange(1, 65535), help="Serve /healthz, /readyz and /metrics on this port.")
@click.option(
    "--channels", type=click.Path(file_okay=False, path_type=Path), help="A folder with a file for each alert channel."
)
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", show_default=True
)
def operator(log_format: str, log_level: str, **options: Any) -> None:
    """Run the operator. With no flags, it serves all namespaces of the current kubeconfig."""
    from headrace.operator.main import Options, serve

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("headrace").setLevel(log_level.upper())
    asyncio.run(serve(Options(**options)))
