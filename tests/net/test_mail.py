"""Emails reach a real SMTP server in each way, and a failure is named without the password."""

import socket
import ssl
from email.message import EmailMessage

import pytest
import trustme

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.mail_server import MailServer
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.net import mail
from tests.support.mail import Mailbox

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


def send(url, *recipients):
    emails = [EmailMessage() for _ in recipients]
    for email, to in zip(emails, recipients, strict=True):
        email["From"], email["To"] = "us@crawler.test", to
    return list(mail.send_emails(MailServer.named_by(url, "us@crawler.test"), emails))


@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_the_certificate_and_the_login_are_checked(scheme, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    options = {"ssl_context": tls, "auth_require_tls": False}
    options = options if scheme == "smtps" else {"tls_context": tls}
    with Mailbox((b"me", b"hunter@2"), auth_required=True, **options) as box:
        url = f"{scheme}://me:hunter%402@127.0.0.1:{box.port}"
        assert "certificate that was not accepted" in send(url, "a@b.test")[0].problem
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert send(url.replace("%402", "3"), "a@b.test") == [
            mail.MailFailure("The mail server refused the login in SMTP_URL (SMTP 535).")
        ]
        assert send(url, "a@b.test") == [None]
        assert [email["To"] for email in box.emails] == ["a@b.test"]


def test_each_recipient_has_its_own_result_and_starttls_is_never_skipped():
    with Mailbox() as box:
        box.replies = {"gone@b.test": "550 No such user", "busy@b.test": "451 Later"}
        gone, busy, taken = send(box.url, "gone@b.test", "busy@b.test", "a@b.test")
        assert (gone.is_final, busy.is_final, taken) == (True, False, None)
        (failure,) = send(box.url.replace("smtp", "smtp+starttls"), "a@b.test")
        assert "does not offer the encryption" in failure.problem
        assert len(box.emails) == 1
    assert "could not be reached: connection refused" in send(box.url, "a@b.test")[0].problem


def test_a_server_that_hangs_is_waited_for_once(monkeypatch):
    monkeypatch.setattr(mail, "_TIMEOUT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        failures = send(f"smtp://127.0.0.1:{silent.getsockname()[1]}", "a@b.test", "c@b.test")
    assert failures == [mail.MailFailure("The mail server gave no answer within 0.1 s.")] * 2


@pytest.mark.parametrize(
    ("cause", "settings"),
    [
        ("SMTP_URL must be", {"SMTP_URL": "https://me:hunter2@mail.test"}),
        ("SMTP_URL must be", {"SMTP_URL": "smtps://me:hunter2/@mail.test"}),
        ("has a password, so", {"SMTP_URL": "smtp://me:hunter2@mail.test"}),
        ("needs SMTP_FROM", {"SMTP_URL": "smtps://me:hunter2@mail.test", "SMTP_FROM": ""}),
        ("CONSOLE_URL: must be a URL", {"CONSOLE_URL": "crawler.test"}),
    ],
)
def test_a_bad_setting_is_named_without_its_password(cause, settings):
    with pytest.raises(BadInput, match=cause) as raised:
        Settings.load({"SMTP_FROM": "Us <us@crawler.test>"} | settings)
    assert "hunter2" not in str(raised.value)
