"""Webhooks and alerts, through the API and in the console."""

import hashlib
import hmac
import json
import ssl

import pytest
import trustme

from crawlerproj.web.limits import TEST_EMAILS_A_DAY
from tests.support.mail import Mailbox
from tests.support.site import Says, tree
from tests.web.browsing import button, console, expect, link
from tests.web.conftest import served, until


@pytest.fixture(scope="module")
def box():
    with Mailbox() as box:
        yield box


@pytest.fixture(scope="module")
def api(box):
    mail = {"SMTP_URL": box.url, "SMTP_FROM": "us@crawler.test", "CONSOLE_URL": "http://c.test"}
    # The sites of the tests are within this network, and 127.0.0.1 is not.
    networks = ",".join(f"127.{2**n}.0.0/{16 - n}" for n in range(8))
    with served("--worker", ALLOWED_NETWORKS=networks, **mail) as api:
        yield api


def is_signed(request, secret):
    digest = hmac.new(secret.encode(), request.body, hashlib.sha256).hexdigest()
    return request.headers["x-crawlerproj-signature"] == f"sha256={digest}"


def test_a_trial_tells_what_happened_and_saves_nothing(api, serve):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("hook.test").configure_cert(tls)
    hook, stopped = serve({"/ok": "Thanks", "/no": Says(status=401)}), serve({})
    private, unsigned = serve({}, host="127.0.0.1"), serve({}, tls=tls)
    stopped.stop()
    brand = api.brand()
    brand.save("c", hook.url)
    assert brand.post("/v1/crawlers/c/webhook/test").status_code == 409
    for url, result, status in [
        (hook.url + "ok", "delivered", 200),
        (hook.url + "no", "refused", 401),
        (stopped.url, "unreachable", None),
        (unsigned.url, "certificate", None),
        (private.url, "not_allowed", None),
    ]:
        tried = brand.post("/v1/crawlers/c/webhook/test", json={"url": url, "secret": "s"}).json()
        assert (tried["result"], tried["status"]) == (result, status)
    assert is_signed(hook.log[0], "s") and private.log == []
    assert brand.get("/v1/crawlers/c").json()["webhook"] is None

    brand.save("c", hook.url, webhook={"url": hook.url + "ok", "secret": "s"})
    elsewhere = brand.post("/v1/crawlers/c/webhook/test", json={"url": hook.url + "no"})
    assert elsewhere.json()["error"]["field"] == "webhook.secret"


def test_a_brand_can_send_only_a_few_test_emails(api, box):
    brand = api.brand()
    brand.save("c", "a.invalid", alerts={"emails": [f"{name}@b.test" for name in "abcde"]})
    statuses = [brand.post("/v1/crawlers/c/alerts/test").status_code for _ in range(7)]
    assert (statuses, len(box.take())) == ([200] * 6 + [403], TEST_EMAILS_A_DAY)


@pytest.mark.long
def test_an_editor_adds_a_webhook_tries_it_and_sends_a_message_again(api, browser, serve):
    site, hook, brand = serve(tree(2)), serve({"/private": "Thanks"}), api.brand()
    brand.save("c", site.url)
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        expect(link(page, "New crawler")).to_be_visible()
        page.goto(f"{api.url}/#/crawlers/c/settings/webhook")
        page.get_by_label("Address").fill(hook.url + "private")
        button(page, "Generate a secret").click()
        button(page, "Try it").click()
        expect(page.locator("form")).to_contain_text("The receiver took the message (HTTP 200).")
        button(page, "Save webhook").click()
        expect(page.get_by_label("Address")).to_have_value(hook.url + "…")
        secret = page.get_by_label("Your new secret").input_value()
        assert brand.get("/v1/crawlers/c").json()["webhook"]["entities"]

        hook.routes["/private"] = Says(status=503, headers={"Retry-After": "600"})
        brand.run("c")
        until(lambda: brand.all("/v1/crawlers/c/webhook/deliveries"))
        page.reload()
        expect(page.get_by_role("table")).to_contain_text("(HTTP 503)")
        assert secret not in page.content() and "private" not in page.locator("main").inner_text()
        hook.routes["/private"] = "Thanks"
        button(page, "Send again: Changed pages").click()
        until(lambda: b"execution_ended" in hook.log[-1].body)
        events = [json.loads(r.body)["event"] for r in hook.log if is_signed(r, secret)]
        assert events == ["test", "changes", "changes", "execution_ended"]
        oldest = brand.all("/v1/crawlers/c/webhook/deliveries")[-1]
        assert (oldest["attempts"], oldest["result"], oldest["entries"]) == (2, "delivered", 2)

        button(page, "Remove…").click()
        button(page, "Remove webhook").click()
        expect(page.get_by_label("Address")).to_have_value("")


@pytest.mark.long
def test_an_editor_is_emailed_about_a_login_while_the_webhook_hangs(api, browser, serve, box):
    site, hook, brand = serve({"/": Says(status=401)}), serve({}), api.brand()
    hook.hold_after(0)
    brand.save("c", site.url, auth={"type": "bearer", "token": "old"})
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        expect(link(page, "New crawler")).to_be_visible()
        page.goto(f"{api.url}/#/crawlers/c/settings/alerts")
        page.get_by_label("Email addresses").fill("ana@brand.test")
        button(page, "Save and send a test").click()
        expect(page.locator("form")).to_contain_text("Sent ana@brand.test")
        assert [email["Subject"] for email in box.take()] == ["c: This is a test alert"]

        saved = brand.get("/v1/crawlers/c").json()
        saved["alerts"]["webhook"], saved["webhook"] = True, {"url": hook.url, "secret": "s"}
        assert brand.put("/v1/crawlers/c", json=saved).is_success
        brand.run("c")
        (email,) = until(box.take)
        assert (
            f"http://c.test/#/crawlers/c/settings/login?brand={brand.name}" in email.get_content()
        )
        link(page, "Crawlers").click()
        link(page, "The crawler cannot log in").click()
        for text in ("Open", "Sent ana@brand.test", "Waiting Webhook"):
            expect(page.get_by_role("table", name="Alerts")).to_contain_text(text)
