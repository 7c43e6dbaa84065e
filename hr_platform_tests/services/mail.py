"""A real SMTP server on loopback, set as the place for alerts."""

import email
import email.policy

import pytest
from aiosmtpd.controller import Controller

from hr_platform_tests.services.postgres import free_port


class Mailbox:
    def __init__(self):
        self.messages = []
        self.port = free_port()
        self._server = None

    def start(self):
        self._server = Controller(self, hostname="127.0.0.1", port=self.port)
        self._server.start()

    def stop(self):
        if self._server:
            self._server.stop()
        self._server = None

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]

    @property
    def bodies(self):
        return [message.get_body(("plain", "html")).get_content() for message in self.messages]


@pytest.fixture
def mail(monkeypatch):
    mailbox = Mailbox()
    mailbox.start()
    address = f"mailto://127.0.0.1:{mailbox.port}?from=hr@corp.example&to=team@corp.example"
    monkeypatch.setenv("HR_ALERT_URLS", address)
    yield mailbox
    mailbox.stop()
