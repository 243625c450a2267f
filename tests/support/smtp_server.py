"""A real SMTP server that keeps what it gets."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.ports import free_port


class Inbox:
    def __init__(self):
        self.envelopes, self.messages = [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def message(self):
        (message,) = self.messages
        return message

    def attachment(self):
        (part,) = self.message().iter_attachments()
        return part.get_filename(), part.get_payload(decode=True)


@contextmanager
def smtp(host="127.0.0.1", **options):
    inbox = Inbox()
    inbox.port = free_port(host)
    controller = Controller(inbox, host, inbox.port, ready_timeout=60, server_hostname="mail.test", **options)
    controller.start()
    try:
        yield inbox
    finally:
        controller.stop()
