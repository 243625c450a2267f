"""The command as a user runs it, and what it leaves on the machine."""

import os
import subprocess
import sys
from pathlib import Path

# A test run in the background ignores Ctrl-C, and so would its children.
HEADRACE = ("env", "--default-signal", sys.executable, "-m", "headrace")


def headrace(*arguments, env=None):
    return subprocess.run([*HEADRACE, *arguments], capture_output=True, text=True, env={**os.environ, **(env or {})})


def leftovers(sandbox):
    """Its folder, its link and its processes, which all work in its folder."""
    found = [path for path in (sandbox.folder, Path(f"/sys/class/net/headrace{sandbox.id}")) if path.exists()]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str((process / "cwd").readlink()).removesuffix(" (deleted)") == str(sandbox.folder):
                found.append(process)
        except OSError:
            continue
    return found
