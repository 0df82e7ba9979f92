"""`apply` and `--urls-file`."""

import pytest

from tests.support.site import html


def apply(cli, text, *arguments):
    (cli.folder / "sub").mkdir(exist_ok=True)
    (cli.folder / "sub" / "c.toml").write_text(text)
    return cli.run("apply", "sub/c.toml", "--brand", cli.name, "--json", *arguments)


def saved(cli):
    return {crawler.name: crawler for crawler in cli.backends.records.crawlers.of_brand(cli.name)}


def test_apply_creates_updates_and_keeps_and_a_dry_run_saves_nothing(cli):
    text = '[[crawler]]\nname = "a"\nurls = ["127.0.0.1:1"]\n'
    text += '[[crawler]]\nname = "b"\nurls_file = "b.txt"\n'
    (cli.folder / "sub").mkdir()
    (cli.folder / "sub" / "b.txt").write_text("127.0.0.1:1/x\n127.0.0.1:1/y\n")
    assert [change["action"] for change in apply(cli, text, "--dry-run").json] == ["create"] * 2
    assert saved(cli) == {}
    apply(cli, text)
    changes = apply(cli, text + 'max_pages = 5\nexclude = "*.pdf"').json
    assert [(c["action"], c["keys"]) for c in changes] == [
        ("keep", []),
        ("update", ["exclude", "max_pages"]),
    ]
    assert (saved(cli)["b"].url_count, saved(cli)["b"].options.max_pages) == (2, 5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("max_page = 5", "crawler 2 (b): unknown key max_page (did you mean max_pages?)"),
        ("rate = true", "rate: must be a number"),
        ('schedule = "now and then"', "schedule: 'now and then'"),
        ('urls_file = "gone.txt"', "cannot read sub/gone.txt"),
        ('[[crawler]]\nname = "b"\nurls = ["127.0.0.1"]', "same name"),
        ('[[crawler]]\nname = "c"\nurl = "127.0.0.1"', "did you mean urls"),
        ('[[crawlers]]\nname = "c"', "did you mean crawler"),
        ("strategy = all", "line 7"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_applied(cli, mistake, message):
    text = "".join(f'[[crawler]]\nname = "{name}"\nurls = ["127.0.0.1:1"]\n' for name in "ab")
    done = apply(cli, text + mistake)
    assert (done.code, saved(cli)) == (2, {}) and message in done.stderr


def test_good_lines_of_a_list_are_crawled_and_bad_ones_reported(cli, serve):
    site = serve({"*": html("Page")})
    (cli.folder / "urls.txt").write_text(f"{site.origin}/a\nftp://127.0.0.1/\n{site.origin}/b\n")
    report = cli.crawl(site.origin + "/c", "--urls-file", "urls.txt", "--strategy", "specific")
    assert site.fetched == ["/a", "/b", "/c"] and "line 2" in report.stderr


@pytest.mark.long
def test_a_list_of_100000_urls_is_queued_and_one_more_is_refused(lone_cli):
    path = lone_cli.folder / "urls.txt"
    path.write_text("".join(f"http://127.0.0.1:1/{n}\n" for n in range(100_000)))
    refused = lone_cli.run("crawl", "127.0.0.1:1/more", "--urls-file", path, "--detach")
    assert refused.code == 2 and "100,000" in refused.stderr
    lone_cli.submit("c", "--urls-file", path)
    assert lone_cli.run("status", "--json").json[0]["executions"][0]["queued"] == 100_000


def test_a_dry_run_refuses_what_apply_would(cli):
    apply(cli, '[[crawler]]\nurls = ["127.0.0.1:1"]')
    done = apply(cli, '[[crawler]]\nurls = ["127.0.0.1:1", "127.0.0.1:2"]', "--dry-run")
    assert done.code == 2 and 'name = "127.0.0.1"' in done.stderr
