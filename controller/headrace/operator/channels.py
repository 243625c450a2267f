"""Alert channels: a folder with a file for each, named like the channel and holding Apprise URLs."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from headrace.reconcile.questions import Alert, Receipt


class Channels:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def names(self) -> frozenset[str]:
        files = self._folder.iterdir() if self._folder and self._folder.is_dir() else ()
        return frozenset(file.name for file in files if file.is_file() and not file.name.startswith("."))

    async def follow(self, tell: Callable[[frozenset[str]], None]) -> None:
        """The kubelet replaces a mounted Secret's files in its own time."""
        while True:
            tell(self.names())
            await asyncio.sleep(5)

    async def send(self, channel: str, alert: Alert) -> Receipt:
        if self._folder is None or channel not in self.names():
            return Receipt(f"The operator has no channel named {channel}.")
        import apprise

        sender = apprise.Apprise((self._folder / channel).read_text().split())
        body = "\n".join(filter(None, (alert.cause, alert.log_tail, alert.command)))
        sent = await asyncio.to_thread(sender.notify, body, f"{alert.event}: {alert.subject}")
        return Receipt(None if sent else "The channel did not accept it.")
