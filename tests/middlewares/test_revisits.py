import pytest

from tests.support.site import Says, html


def is_conditional(asked):
    return "if-none-match" in asked.headers


def picky(status, edition):
    def answer(asked):
        if is_conditional(asked):
            return Says("No", status)
        return Says(html(f"{asked.path} {edition[0]}"), headers={"ETag": '"1"'})

    return answer


@pytest.mark.parametrize(("status", "retries"), [(412, "0"), (500, "1")])
def test_a_page_that_rejects_validators_is_asked_for_plainly(cli, serve, status, retries):
    edition = ["first"]
    site = serve({"/": picky(status, edition)})
    cli.crawl(site.url)
    edition[0] = "second"
    assert cli.crawl(site.url, "--retries", retries).verdicts == {"/": "changed"}
    assert list(map(is_conditional, site.requests())) == [False, True, False]


def test_a_site_that_keeps_rejecting_validators_gets_no_more(cli, serve):
    paths = [f"/{letter}" for letter in "abcdefgh"]
    site = serve({"/": html("Home", *paths), "*": picky(400, ["only"])})
    cli.crawl(site.url)
    assert set(cli.crawl(site.url, "--connections", "1").verdicts.values()) == {"unchanged"}
    assert sum(map(is_conditional, site.requests())) == 3


def test_a_failure_that_validators_did_not_cause_stands(cli, serve):
    tagged = Says(html("Tagged"), headers={"ETag": '"1"'})
    site = serve({"/": html("Home", "/bad", "/gone"), "/bad": tagged, "/gone": tagged})
    cli.crawl(site.url)
    site.routes |= {"/bad": Says("No", 400), "/gone": Says("No", 404)}
    verdicts = cli.crawl(site.url).verdicts
    assert verdicts == {"/": "unchanged", "/bad": "http_400", "/gone": "http_404"}
    assert (site.counts["/bad"], site.counts["/gone"]) == (3, 2)
