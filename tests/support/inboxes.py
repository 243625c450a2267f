"""HTTP and SMTP servers on loopback that keep the alerts they get."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.smtp_server import smtp

SECRET = "s3cr3t-t0ken"


class Webhook(ThreadingHTTPServer):
    """`accepted` and `refused` hold the bodies. Set `status` to refuse them, or to None to hang."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.accepted, self.refused = 200, [], []
        self.closing = threading.Event()
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/{SECRET}?rto=300"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, body = self.server.status, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers = self.headers
        (self.server.accepted if status == 200 else self.server.refused).append(body)
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"ok" if status == 200 else f"Cannot POST {self.path}".encode())

    def log_message(self, *_):
        pass


@contextmanager
def mailbox():
    """Yields its Apprise URL, and the mails so far."""
    with smtp() as inbox:
        yield f"mailto://127.0.0.1:{inbox.port}?from=headrace@example.com&to=data@example.com", inbox.messages
