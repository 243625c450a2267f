"""Ports that nothing listens on."""

import socket
from contextlib import ExitStack


def free_ports(count, host="127.0.0.1"):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((host, 0))).getsockname()[1] for _ in range(count)]


def free_port(host="127.0.0.1"):
    return free_ports(1, host)[0]
