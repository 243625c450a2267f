"""Ends a plugin promptly when its run is cancelled, so that it lets go of the warehouse."""

import os
import signal
import threading
import time

_STOPPED = 128 + signal.SIGTERM
_UNWIND_SECONDS = 2


def install(*, force: bool) -> None:
    """Unwind on SIGTERM, which process 1 of a container would ignore. With `force`, exit if that takes long."""
    signal.signal(signal.SIGTERM, _unwind)
    if force:
        # Python runs a handler only between its own instructions, and a driver may not return to them for hours.
        readable, writable = os.pipe()
        os.set_blocking(writable, False)
        signal.set_wakeup_fd(writable)
        threading.Thread(target=_exit_after_signal, args=[readable], daemon=True).start()


def _unwind(_number: int, _frame: object) -> None:
    raise SystemExit(_STOPPED)


def _exit_after_signal(readable: int) -> None:
    os.read(readable, 1)
    time.sleep(_UNWIND_SECONDS)
    os._exit(_STOPPED)  # The database rolls back what was not committed.
