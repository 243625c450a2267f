"""What a channel's server gets, and what the operator says when it fails. These need no cluster."""

import asyncio
import io
import logging
import threading
from dataclasses import replace

import pytest

from headrace.operator.channels import Channels
from headrace.reconcile.questions import Alert, Deliver
from tests.support.inboxes import SECRET, Webhook, mailbox
from tests.support.ports import free_port

pytestmark = pytest.mark.server

MARKUP = "<b>bold</b> <!channel> & <https://example.com|click>"
FAILURE = Alert(
    "Failure",
    "shop",
    "Job orders",
    "orders-1",
    f"The task exited with code 1. {MARKUP}",
    "headrace retry orders-1 -n shop",
    "2026-03-01 00:00 to 01:00 UTC",
    f"{'earlier line' * 150}\nBcc: other@example.com\r\n.\r\n\x1b[31mGrüße\x1b[0m\x00 {MARKUP}\n",
    "https://logs.example.com/?pod=p&ns=shop",
)


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server


@pytest.fixture
def send(tmp_path):
    """Sends to a channel that holds this text, and returns the error."""
    channels = Channels(tmp_path)
    with asyncio.Runner() as runner:

        def send(text, alert=FAILURE):
            (tmp_path / "team").write_bytes(text if isinstance(text, bytes) else text.encode())
            return runner.run(channels.send(Deliver(f"uid/{alert.event}", "team", 1, alert))).error

        yield send


def test_a_webhook_gets_the_text_and_fields_to_route_by(hook, send):
    assert send(f"{hook.url}&:team=data") is None
    (got,) = hook.accepted
    assert (got["title"], got["type"], got["team"]) == ("[shop] Job orders failed", "failure", "data")
    assert [got[key] for key in ("event", "namespace", "subject", "run")] == [
        "Failure",
        "shop",
        "Job orders",
        "orders-1",
    ]
    for part in (FAILURE.cause, FAILURE.command, FAILURE.window, FAILURE.link, f"\nGrüße {MARKUP}"):
        assert part in got["message"]


def test_markup_stays_text_in_mail(send):
    with mailbox() as (url, mails):
        assert send(f"{url} {url}&format=html") is None
    plain, html = sorted(mails, key=lambda mail: mail.get_body(["html"]) is not None)
    assert plain.get_content_type() == "text/plain" and f"Grüße {MARKUP}" in plain.get_content()
    page = html.get_body(["html"]).get_content()
    assert "&lt;b&gt;bold" in page and "<b>" not in page
    assert [(mail["Subject"], mail["Bcc"]) for mail in mails] == [("[shop] Job orders failed", None)] * 2


@pytest.mark.parametrize("options", ["", "?format=markdown", "?blocks=yes"])
def test_markup_stays_text_in_slack(hook, send, monkeypatch, options):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"http://{hook.address}")
    assert send(f"slack://T0000000/B0000000/XXXXXXXXXXXXXXXXXXXXXXXX{options}") is None
    sent = str(hook.accepted)
    assert "&lt;" in sent and "<" not in sent


def test_pagerduty_gets_a_summary_that_fits_and_a_recovery_resolves_the_incident(hook, send, monkeypatch):
    monkeypatch.setattr("apprise.plugins.pagerduty.PAGERDUTY_API_LOOKUP", {"us": f"http://{hook.address}"})
    assert send("pagerduty://key@headrace") is None
    assert send("pagerduty://key@headrace", replace(FAILURE, event="Recovery", run="orders-2")) is None
    assert send("pagerduty://key@headrace?action=trigger", replace(FAILURE, event="Success")) is None
    assert [(got["event_action"], got["dedup_key"]) for got in hook.accepted] == [
        (action, "headrace/shop/Job/orders") for action in ("trigger", "resolve", "trigger")
    ]
    summary = hook.accepted[0]["payload"]["summary"]
    assert len(summary) <= 1024 and FAILURE.command in summary and summary.endswith(f"Grüße {MARKUP}")


def test_a_webhook_can_have_a_header(hook, send):
    assert send(f"{hook.url}&+Authorization=Bearer%20{SECRET}") is None
    assert hook.headers["Authorization"] == f"Bearer {SECRET}"


def test_a_retry_goes_only_to_the_url_that_failed(hook, send):
    with Webhook() as flaky:
        flaky.status = 503
        saved_on_windows = f"\ufeff# the team\r\n{hook.url}\r\n\r\n  {flaky.url} \r\n"
        assert send(saved_on_windows) == "Its URL 2 answered with HTTP 503."
        flaky.status = 200
        assert send(saved_on_windows) is None
    assert len(hook.accepted) == len(flaky.accepted) == 1
    assert flaky.refused[0]["id"] == flaky.accepted[0]["id"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("json://user:{secret}@{hook}/{secret}", "Its URL 1 answered with HTTP 404."),
        ("json://127.0.0.1:{closed}/{secret}", "Its URL 1 could not be reached"),
        ("mailto://user:{secret}@127.0.0.1:{closed}?from=a@example.com", "Its URL 1 could not be reached"),
        ("http://{hook}/{secret}", "Its URL 1 is not one that Apprise understands. For a webhook, write jsons://"),
        ("{secret}", "Its URL 1 is not one that Apprise understands."),
        ("# later\n", "The channel holds no URL."),
        ("\udcff{secret}", "The channel's file cannot be read as UTF-8 text."),
    ],
)
def test_a_failure_names_its_cause_and_never_the_url(hook, send, caplog, monkeypatch, text, error):
    caplog.set_level(logging.DEBUG)
    # Only the root's handlers: caplog also listens to loggers that pass nothing on.
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(stream := io.StringIO())])
    hook.status = 404
    text = text.format(secret=SECRET, hook=hook.address, closed=free_port())
    assert send(text.encode(errors="surrogateescape")).startswith(error)
    log = stream.getvalue()
    assert error in log and SECRET not in log and "127.0.0.1" not in log


def test_only_files_in_the_folder_are_channels(tmp_path, hook):
    folder = tmp_path / "channels"
    (folder / "..2026_03_01").mkdir(parents=True)
    (folder / "..2026_03_01/team").write_text(hook.url)
    (folder / "..data").symlink_to("..2026_03_01")
    (folder / "team").symlink_to("..data/team")
    (tmp_path / "other").write_text(hook.url)
    assert Channels(folder).names() == {"team"}
    assert Channels(tmp_path / "missing").names() == set()
    receipt = asyncio.run(Channels(folder).send(Deliver("id", "../other", 1, FAILURE)))
    assert receipt.error == "The operator has no channel named ../other." and not hook.accepted


def test_a_url_that_hangs_takes_one_thread_however_many_alerts_wait(tmp_path, hook):
    hook.status = None
    (tmp_path / "stuck").write_text(hook.url)
    channels, before = Channels(tmp_path, seconds=0.2), set(threading.enumerate())

    async def flood():
        receipts = await asyncio.gather(*(channels.send(Deliver(str(n), "stuck", 1, FAILURE)) for n in range(50)))
        return {receipt.error for receipt in receipts}

    assert asyncio.run(flood()) == {
        "Its URL 1 did not answer within 0.2 s.",
        "Its URL 1 has still not answered an earlier alert.",
    }
    assert [thread.daemon for thread in set(threading.enumerate()) - before if thread.name == "alert"] == [True]
