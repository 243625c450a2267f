import csv
import io
import ssl
import subprocess
from datetime import datetime

import openpyxl
import pytest
from aiosmtpd.smtp import AuthResult

from tests.support.smtp_server import smtp

pytestmark = [
    pytest.mark.server,
    pytest.mark.filterwarnings("ignore::UserWarning:aiosmtpd", "ignore::DeprecationWarning"),
]

QUERY = """
    select '=1+1' as "=note", '00123' as code, -5 as amount, 12345678901234567 as card,
        timestamptz '2025-03-01 12:00:00Z' as seen, null as nothing, 'Zoë; "Z"' as name"""


@pytest.fixture
def inbox():
    with smtp() as inbox:
        yield inbox


@pytest.fixture
def send(duck):
    duck.query("select 1")

    def send(inbox, query=QUERY, **settings):
        usual = {"SMTP_URL": f"smtp+plain://127.0.0.1:{inbox.port}", "FROM": "etl@example.com", "TO": "ann@example.com"}
        return duck.attempt("email", {"query.sql": query}, **usual | settings)

    return send


def test_cells_of_a_sheet_keep_their_kind_and_text_is_never_a_formula(send, inbox):
    assert send(inbox, TIME_ZONE="Europe/Berlin").result["rows"] == 1
    name, content = inbox.attachment()
    header, row = openpyxl.load_workbook(io.BytesIO(content)).active.rows
    assert (name, header[0].value, header[0].data_type) == ("orders.xlsx", "=note", "s")
    assert [(cell.value, cell.data_type) for cell in row] == [
        ("=1+1", "s"),
        ("00123", "s"),
        (-5, "n"),
        ("12345678901234567", "s"),
        (datetime.fromisoformat("2025-03-01T13:00"), "d"),
        (None, "n"),
        ('Zoë; "Z"', "s"),
    ]


def test_text_in_a_csv_file_is_never_a_formula(send, inbox):
    assert send(inbox, ATTACHMENT_NAME="März.csv").code == 0
    name, content = inbox.attachment()
    header, row = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    assert (name, header[0], row[:3], row[5:]) == ("März.csv", "'=note", ["'=1+1", "00123", "-5"], ["", 'Zoë; "Z"'])


def test_addresses_as_people_type_them(send, inbox):
    addresses = {"TO": 'ann@example.com; "Lee, Bo" <bo@example.com>,\ngone@example.com', "BCC": "cy@example.com"}
    outcome = send(inbox, **addresses, SUBJECT="Umsätze\nCc: eve@example.com", BODY="Grüße")
    assert outcome.result["outputs"] == {"recipients": 3, "refused": ["gone@example.com"]}
    assert inbox.envelopes[0].rcpt_tos == ["ann@example.com", "bo@example.com", "cy@example.com"]
    message = inbox.message()
    assert (message["Subject"], message["Cc"], message["Bcc"]) == ("Umsätze Cc: eve@example.com", None, None)
    assert message.get_body().get_content().strip() == "Grüße"


@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context")])
def test_encryption_and_a_password(send, tmp_path, scheme, option):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)

    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"etl@example.com", b"hunter2/a"), handled=False)

    options = {option: context, "authenticator": authenticate, "auth_required": True, "auth_require_tls": False}
    with smtp(**options) as inbox:
        url, trust = (
            f"{scheme}://etl%40example.com:hunter2%2Fa@127.0.0.1:{inbox.port}",
            {"SSL_CERT_FILE": str(certificate)},
        )
        assert "certificate verify failed" in send(inbox, SMTP_URL=url).error
        wrong = send(inbox, SMTP_URL=url.replace("%2Fa", "b"), **trust)
        assert "refused the user and password" in wrong.error
        assert "hunter2" not in wrong.log
        assert send(inbox, SMTP_URL=url, **trust).code == 0
        assert len(inbox.envelopes) == 1


def test_nothing_is_sent_by_mistake(send, inbox):
    assert "offers no STARTTLS" in send(inbox, SMTP_URL=f"smtp://etl:hunter2@127.0.0.1:{inbox.port}").error
    assert "not a mail server's URL" in send(inbox, SMTP_URL="mail.example.com").error
    assert "TO is 'ann'" in send(inbox, TO="ann").error
    assert "No such user" in send(inbox, TO="gone@example.com").error
    assert "End it in .xlsx or .csv" in send(inbox, ATTACHMENT_NAME="report.pdf").error
    assert "more than 2 rows" in send(inbox, "select * from range(3)", MAX_ROWS="2").error
    assert "does not fit a sheet" in send(inbox, "select repeat('x', 40000) as long").error
    assert send(inbox, "select 1 where false", SEND_IF_EMPTY="false").result["rows"] == 0
    assert send(inbox, "select 1 as id", RUN_ACTION="Preview").preview["rows"] == [[1]]
    assert inbox.envelopes == []
