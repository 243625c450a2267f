"""Headless Chromium, in a network namespace of its own.

Chromium fails the requests that are under way whenever an address on its machine changes, which happens each time
another test starts or stops a sandbox. Here it sees only a loopback device, and the servers that `reach` relays.
"""

import ctypes
import fcntl
import shutil
import socket
import struct
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread

from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_NETWORK = Path("/proc/thread-self/ns/net")
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1
_LIBC = ctypes.CDLL(None, use_errno=True)


class Browser(ExitStack):
    def __enter__(self):
        program = shutil.which("chromium")
        assert program, "These tests need chromium on the PATH. `make test` installs it."
        self._origins = {}
        with _switched(_LIBC.unshare, _CLONE_NEWNET):
            self._network = self.enter_context(_NETWORK.open())
            with socket.socket() as control:
                fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            playwright = self.enter_context(sync_playwright())
        self.context = playwright.chromium.launch(executable_path=program, args=_FLAGS).new_context(
            viewport={"width": 1440, "height": 900}, timezone_id="UTC", reduced_motion="reduce"
        )
        return self

    def reach(self, port):
        """The origin at which the browser finds this port of the machine's own loopback device."""
        if port not in self._origins:
            with _switched(_LIBC.setns, self._network.fileno(), _CLONE_NEWNET):
                listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.callback(listener.shutdown, socket.SHUT_RDWR)
            Thread(target=_accept, args=[listener, port], daemon=True).start()
            self._origins[port] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return self._origins[port]


@contextmanager
def _switched(call, *arguments):
    """Moves this thread, and so the processes and sockets that it makes, to another network namespace."""
    with _NETWORK.open() as home:
        assert call(*arguments) == 0, f"errno {ctypes.get_errno()}: these tests need root"
        try:
            yield
        finally:
            assert _LIBC.setns(home.fileno(), _CLONE_NEWNET) == 0


def _accept(listener, port):
    with suppress(OSError):
        while True:
            Thread(target=_relay, args=[listener.accept()[0], port], daemon=True).start()


def _relay(inside, port):
    with inside, suppress(OSError), socket.create_connection(("127.0.0.1", port)) as outside:
        for each in (inside, outside):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = Thread(target=_copy, args=[outside, inside], daemon=True)
        back.start()
        _copy(inside, outside)
        back.join()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
