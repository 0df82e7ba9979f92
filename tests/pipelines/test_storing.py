import gzip
import hashlib
import io

from warcio.archiveiterator import ArchiveIterator

from crawlerproj.core.model.execution import iso
from tests.support.packs import bodies_in
from tests.support.site import Says, html, tree


def test_a_page_is_recorded_with_its_facts_and_comes_back_whole(cli, serve):
    head = '<meta name="description" content="Ünïque"><link rel="canonical" href="/c">'
    body = ('<html lang="fr">' + html("Café", "/a", "http://127.0.0.1:1/", head=head)).encode(
        "cp1252"
    )
    headers = {
        "Content-Encoding": "gzip",
        "ETag": '"1"',
        "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT",
    }
    site = serve(
        {"/": Says(gzip.compress(body), type="text/html; charset=latin1", headers=headers)}
    )
    cli.crawl(site.url)

    page = cli.page(site.url)
    content = page.content
    assert (content.title, content.description, content.language) == ("Café", "Ünïque", "fr")
    assert (content.canonical_url, content.content_type) == (site.origin + "/c", "text/html")
    assert (content.size, content.hash) == (len(body), "sha256:" + hashlib.sha256(body).hexdigest())
    assert content.links == [site.origin + "/a", "http://127.0.0.1:1/"]
    assert (page.validators.etag, page.validators.last_modified) == (
        '"1"',
        headers["Last-Modified"],
    )
    assert cli.run("cat", cli.name, site.url).stdout == body


def test_only_what_changed_is_stored_again_in_s3(cli, serve, s3):
    bucket, site = s3.new_bucket(), serve(tree(40))
    cli.env |= s3.env | {"CONTENT_STORE": f"s3://{bucket}/some/prefix"}

    first = cli.crawl(site.url)
    packs = s3.objects(bucket)
    assert dict(bodies_in(packs.values())) == {
        site.origin + p: s.body.encode() for p, s in site.routes.items()
    }
    assert first.summary["stored_bytes"] == sum(map(len, packs.values()))
    assert len(packs) <= 3 and all(
        key.startswith(f"some/prefix/default/{cli.name}-") for key in packs
    )

    second = cli.crawl(site.url)
    assert (second.counts, second.summary["stored_bytes"], s3.objects(bucket)) == (
        {"unchanged": 40},
        0,
        packs,
    )

    site.routes["/7"] = html("Rewritten")
    assert cli.crawl(site.url).counts == {"changed": 1, "unchanged": 39}
    assert cli.run("cat", cli.name, site.origin + "/7").stdout.decode() == site.routes["/7"]

    assert cli.run("delete", cli.name, "--yes").code == 0
    assert s3.objects(bucket) == {}


def test_a_304_is_unchanged_and_its_stored_links_are_followed(cli, serve):
    def home(asked):
        fresh = asked.headers.get("if-none-match") == '"1"'
        return Says(status=304) if fresh else Says(html("Home", "/soon"), headers={"ETag": '"1"'})

    site = serve({"/": home})
    cli.crawl(site.url)
    site.routes["/soon"] = html("Soon")
    report = cli.crawl(site.url)
    assert report.verdicts == {"/": "unchanged", "/soon": "new"}
    assert (report.rows["/"].status, report.rows["/"].title) == (304, "Home")


def test_packs_are_cut_at_their_size_and_leases_are_renewed(cli, serve):
    site = serve(tree(1300))
    report = cli.crawl(site.url, "-s", "PACK_BYTES=100000")
    assert (report.counts, site.fetched) == ({"new": 1300}, sorted(site.routes))
    assert len(site.requests("/robots.txt")) == 1
    assert (
        len(cli.packs()) >= 3 and len(bodies_in(pack.read_bytes() for pack in cli.packs())) == 1300
    )


def test_another_content_store_is_noticed_before_pages_are_called_unchanged(cli, serve):
    site = serve(tree(2))
    cli.crawl(site.url)
    done = cli.run("run", cli.name, "-s", f"CONTENT_STORE={cli.folder / 'elsewhere'}")
    assert (done.code, len(site.requests())) == (1, 2)
    assert "Set CONTENT_STORE back" in done.stderr


def test_an_exported_record_is_its_pages_own_although_equal_bytes_are_stored_once(cli, serve):
    types = {"/a": "text/plain", "/b": "text/csv"}
    site = serve({path: Says("same", type=type) for path, type in types.items()})
    cli.crawl(site.url + "a", site.url + "b", "--strategy", "specific", "--no-process")
    warc = io.BytesIO(cli.run("export", cli.name, "--format", "warc").stdout)
    records = {r.rec_headers["WARC-Target-URI"]: r for r in ArchiveIterator(warc)}
    for path, type in types.items():
        record, content = records[site.origin + path], cli.page(site.origin + path).content
        assert record.http_headers["Content-Type"] == type
        assert record.rec_headers["WARC-Date"] == iso(content.stored_at)
        assert record.rec_headers["WARC-Payload-Digest"] == content.hash
