"""What the sandbox asks of the machine, and how it runs programs there."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_ELSEWHERE = "To use a cluster that you already have, name it: headrace demo --context NAME"


class SandboxError(Exception):
    """A failure whose message is meant for the user."""


def require_support() -> None:
    """Refuse, before anything is fetched or written, where the sandbox cannot run."""
    if sys.platform != "linux":
        raise SandboxError(f"The sandbox needs Linux, and this is {sys.platform}.\n{_ELSEWHERE}")
    if os.geteuid() != 0:
        raise SandboxError(f"The sandbox needs root to run a kubelet: run this again with sudo.\n{_ELSEWHERE}")
    if missing := [name for name in ("apt-get", "dpkg-deb", "unshare", "nsenter") if not shutil.which(name)]:
        raise SandboxError(
            f"The sandbox needs Debian, Ubuntu or a relative, and found no {', '.join(missing)}.\n{_ELSEWHERE}"
        )


def cache_dir() -> Path:
    """Where fetched programs and image layers are kept. Safe to delete while no sandbox runs."""
    if chosen := os.environ.get("HEADRACE_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out of the work on `path`."""
    import fcntl  # Windows has none, and must get as far as the refusal.

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fill `folder` once. One that an interrupted run left half filled is filled again."""
    done = folder / ".done"
    with locked(folder):
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None, stdin: str = "") -> str:
    """Run a program to its end and return what it printed."""
    done = subprocess.run(command, env=env, cwd=cwd, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SandboxError(f"`{' '.join(map(str, command))}` failed:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout


def wait_for(check: Callable[[], T | None], failure: Callable[[], str], timeout: float = 180) -> T:
    """Return the first true value of `check`."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        if time.monotonic() > deadline:
            raise SandboxError(failure())
        time.sleep(0.1)
    return value
