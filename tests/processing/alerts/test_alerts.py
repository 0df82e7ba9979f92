"""One incident for each cause, one message for each incident, and no message lost."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from crawlerproj.control.operations import notifying
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import TaskRow
from crawlerproj.processing.alerts.outbox import send_alerts
from crawlerproj.processing.execution_end import finalize_execution
from crawlerproj.processing.webhooks import posting
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records import webhook_log
from tests.support.knowledge import save
from tests.support.mail import Mailbox
from tests.support.site import Says, html, moved

ANA = 'alerts = { emails = ["ana@brand.test"] }'
NO_ANSWER = (None, 1, 1, None, None, None, None, None, datetime.now(UTC))
FROM = {"SMTP_FROM": "Crawler <us@crawler.test>", "CONSOLE_URL": "https://console.test/"}


@pytest.fixture
def box():
    with Mailbox() as box:
        yield box


class Runs:
    """Ends runs with given rows, as the processor would find them."""

    def __init__(self, cli, smtp_url, toml=ANA):
        settings = FROM | {"CRAWLERPROJ_HOME": cli.home, "SMTP_URL": smtp_url}
        self.backends = cli.backends = Backends(Settings.load(settings))
        self.records, self.crawler = self.backends.records, save(cli, "http://127.0.0.1:9/", toml)

    def end(self, unchanged=0, *, fast=False, changed=0, held=0, detail=None, first=0, **reasons):
        """Return the kinds of the incidents that are open afterwards."""
        executions, crawler = self.records.executions, self.crawler
        run = (
            executions.start_fast(crawler, executions.latest(crawler), retries=0, with_sitemaps=0)
            if fast
            else executions.start(crawler, retries=0, private_hosts=["*"])
        )
        verdicts = [
            ("skipped" if r == "robots" else "failed", r) for r in Counter(reasons).elements()
        ]
        verdicts += [("unchanged", None)] * unchanged + [("changed", None)] * changed
        rows = [
            TaskRow(f"http://a.test/{n}", Outcome(outcome), reason, None, detail, *NO_ANSWER)
            for n, (outcome, reason) in enumerate(verdicts, first)
        ]
        for row in rows[:held]:
            row.warning = "removal_held"
        self.records.rows.revise(run.id, rows)
        tally = self.records.tally(run.id)
        state = State.FINISHED if tally.usable or fast else State.FAILED
        executions.end(run.id, state, tally=tally)
        for _ in range(2):  # A crash would have it repeated.
            finalize_execution(self.backends, crawler, executions.get(run.id))
        return [alert.condition.kind for alert in self.records.alerts.open(crawler.id)]

    def send(self, channel=Channel.EMAIL):
        self.records.alerts.end_waits(self.crawler.id)
        return send_alerts(self.backends, self.crawler.id, channel)

    def states(self):
        alerts = self.records.alerts.all(self.crawler.id)
        return [m["state"] for alert in alerts for m in alert.as_json()["messages"]]


def test_one_cause_gives_one_incident(cli):
    runs = Runs(cli, None)
    for totals, kinds in [
        ({"unchanged": 30, "http_403": 5, "http_404": 40, "robots": 99}, []),
        ({"login": 30}, ["login"]),
        ({"unchanged": 1, "login_wall": 30, "held": 30}, ["login"]),
        ({"unchanged": 1, "http_429": 20, "timeout": 9}, ["blocked"]),
        ({"robots": 30, "held": 30}, ["blocked"]),
        ({"robots_unavailable": 1, "detail": "robots.txt: HTTP 429"}, ["blocked"]),
        ({"dns": 1}, ["run_failed"]),
        ({"http_404": 30, "held": 30}, ["run_failed"]),
        ({"unchanged": 1, "http_500": 29}, ["run_failed"]),
        ({"unchanged": 10, "http_404": 20, "held": 20}, ["run_held"]),
    ]:
        assert runs.end(**totals) == kinds, totals
    assert "until the operator sets a mail server" in runs.send()
    assert set(runs.states()) == {"waiting"}


def test_an_incident_sends_one_email_until_it_has_closed(cli, box):
    runs = Runs(cli, box.url)
    assert runs.end(1, http_403=30, detail="é\r\nBcc: eve@brand.test\r\n.\r\n") == ["blocked"]
    runs.send()
    assert runs.end(5, fast=True) == runs.end(1, bot_challenge=30) == ["blocked"]
    runs.send()
    (email,) = box.take()
    assert email["Subject"] == f"{cli.name}: The site blocks the crawler"
    assert (email["From"], email["Bcc"]) == (FROM["SMTP_FROM"], None)
    assert "(é Bcc: eve@brand.test .)" in email.get_content()
    assert f"https://console.test/#/crawlers/{cli.name}" in email.get_content().split()

    assert runs.end(30) == runs.end(fast=True, http_403=1) == runs.end(fast=True, timeout=9) == []
    assert runs.end(fast=True, robots=9, first=30) == []
    assert runs.end(fast=True, http_403=9) == runs.end(fast=True, http_403=1) == ["blocked"]
    assert runs.end(fast=True) == ["blocked"]
    assert runs.end(2, fast=True) == []
    runs.send()
    (email,) = box.take()
    assert "the problem has gone since" in email.get_content()


def test_an_outage_loses_no_message_and_repeats_none(cli, serve, monkeypatch):
    box, hook = Mailbox(), serve({"/": Says(status=503)})
    monkeypatch.setenv("HOOK", "s3cret")
    toml = f'webhook = {{ url = "{hook.url}", secret_env = "HOOK" }}\n'
    toml += 'alerts = { emails = ["a@b.test", "busy@b.test", "gone@b.test"], webhook = true }'
    runs = Runs(cli, box.url, toml)
    runs.end(login=3)
    assert "could not be reached" in runs.send()
    assert "HTTP 503" in runs.send(Channel.WEBHOOK)
    waiting = runs.records.alerts.waiting(runs.crawler.id, Channel.EMAIL)
    assert [m.due_at > a.opened_at for a, m in waiting] == [True] * 3
    with box:
        box.replies = {"busy@b.test": "451 Later", "gone@b.test": "550 No such user"}
        runs.send()
        assert runs.states() == ["sent", "waiting", "failed", "waiting"]
        box.replies = {}
        assert runs.send() is runs.send() is None
        assert [email["To"] for email in box.emails] == ["a@b.test", "busy@b.test"]

    hook.routes["/"] = "Thanks"
    (delivery,) = notifying.deliveries(runs.backends, runs.crawler)
    assert (delivery["event"], delivery["will_retry"]) == ("alert", True)
    assert notifying.send_again(runs.backends, runs.crawler, delivery["id"]).succeeded
    assert runs.send(Channel.WEBHOOK) is None
    links = [json.loads(request.body)["alert"]["link"] for request in hook.log]
    assert links == [f"https://console.test/#/crawlers/{cli.name}/settings/login"] * 2


def test_changes_are_told_once_and_fast_passes_are_summed(cli, box):
    runs = Runs(cli, box.url, 'alerts = { emails = "ana@brand.test", changes = true }')
    runs.end(30)
    runs.end(28, changed=2)
    runs.end(changed=3, fast=True)
    runs.end(changed=4, fast=True)
    runs.end(30)
    runs.end(30)
    runs.send()
    lines = [email.get_content().splitlines() for email in box.emails]
    assert [each[0] for each in lines] == ["Pages: 2 changed.", "Pages: 7 changed."]
    assert f"https://console.test/#/crawlers/{cli.name}/changes/pages" in lines[0]


def test_a_hanging_webhook_is_named_and_the_list_of_deliveries_is_bounded(cli, serve, monkeypatch):
    hook = serve({})
    hook.hold_after(0)
    monkeypatch.setenv("HOOK", "s3cret")
    monkeypatch.setattr(posting, "_TIMEOUT_S", 0.05)
    monkeypatch.setattr(webhook_log, "MOST_DELIVERIES", 2)
    crawler = save(cli, hook.url, f'webhook = {{ url = "{hook.url}", secret_env = "HOOK" }}')
    for _ in range(3):
        notifying.try_webhook(cli.backends, crawler)
    assert [d["result"] for d in notifying.deliveries(cli.backends, crawler)] == ["no_answer"] * 2


def test_a_crawl_tells_that_its_stored_pages_now_redirect_to_a_login(cli, serve, box):
    pages = {f"/{n}": html(f"Store {n}", "/") + f"<p>{'amber birch ' * n}</p>" for n in range(1, 6)}
    form = '<title>Log in</title><form method="post"><input name="u"><input type="password">'
    site = serve(pages | {"/": html("Home", *pages), "/login": form})
    save(cli, site.url, ANA)
    assert "until the operator sets a mail server" in cli.crawl(site.url).stderr
    site.routes |= dict.fromkeys(pages, moved("/login"))
    cli.env |= FROM | {"SMTP_URL": box.url}
    cli.crawl(site.url, "--process")
    (email,) = box.emails
    assert "The site showed a login form for 5 pages" in email.get_content()
    (alert,) = cli.run("alerts", cli.name, "--json").json
    assert (alert["kind"], alert["closed_at"], alert["messages"][0]["state"]) == (
        "login",
        None,
        "sent",
    )


@pytest.mark.parametrize(
    ("cause", "alerts"),
    [
        ("is not an address", {"emails": ["a@b.test\nBcc: c@d.test"]}),
        ("is not an address", {"emails": ["a@b.test, c@d.test"]}),
        ("at most 5", {"emails": [f"a{n}@b.test" for n in range(6)]}),
        ("the crawler has none", {"webhook": True}),
        ("give an address", {"changes": True}),
        ("did you mean emails", {"email": "a@b.test"}),
    ],
)
def test_bad_alerts_are_refused(cause, alerts):
    with pytest.raises(BadInput, match=f"alerts: .*{cause}"):
        check_crawler(["a.test"], {"alerts": alerts}, brand="b", name="c", with_tables=True)
