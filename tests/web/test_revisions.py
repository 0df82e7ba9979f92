"""`ETag` and `If-Match` of a crawler, and the routes that read what a form holds."""

import base64
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from crawlerproj.control.operations.crawler_management import apply, check_crawler
from tests.support.site import tree

C = "/v1/crawlers/c"


def test_a_save_is_refused_after_any_change_but_not_after_a_run(api, serve):
    brand, site = api.brand(), serve(tree(1))
    login = {"type": "bearer", "token": "first"}
    brand.save("c", site.url, auth=login)
    spec = check_crawler([site.url], {}, brand=brand.name, name="c", with_tables=True)

    def status_after(change):
        read = brand.get(C)
        assert read.headers["etag"] == f'"{read.json()["revision"]}"'
        change()
        before = brand.get(C).json()
        reply = brand.put(C, json=read.json(), headers={"If-Match": read.headers["etag"]})
        assert reply.is_success or brand.get(C).json() == before
        return reply.status_code

    assert status_after(lambda: brand.run("c")) == 200
    assert status_after(lambda: brand.save("c", site.url, auth=login | {"token": "other"})) == 412
    assert status_after(lambda: brand.post(f"{C}/search-rules", json={"synonyms": ["a, b"]})) == 412
    assert status_after(lambda: apply(api.cli.backends, [spec], dry_run=False)) == 412
    assert status_after(lambda: api.records.crawlers.save(spec)) == 200  # As `crawl` does.
    assert status_after(lambda: brand.delete(C)) == 412
    assert brand.put(C, json={"urls": [site.url]}, headers={"If-Match": "*"}).status_code == 412
    assert brand.get(C).status_code == 404


def test_mongodb_compares_the_revision_in_the_write_itself(api):
    crawlers, name = api.records.crawlers, api.brand().name
    spec = check_crawler(["http://127.0.0.1/"], {}, brand=name, name="c")
    first = crawlers.save(spec)
    api.records._database.crawlers.update_one({"_id": first.id}, {"$unset": {"revision": ""}})
    of_format_1 = crawlers.get(name, "c")
    second = crawlers.save_over(of_format_1, replace(spec, urls=("http://127.0.0.1/2",)))
    assert crawlers.save_over(of_format_1, spec) is None
    assert crawlers.get(name, "c") == second
    crawlers.delete(second)
    assert crawlers.save_over(second, spec) is None
    assert (crawlers.find(name, "c"), crawlers.urls(first)) == (None, [])


def test_a_list_or_a_file_is_read_with_all_its_bad_lines(api):
    def read(**body):
        return api.operator.post("/v1/url-list", json=body).json()

    found = read(text="TBD\n" * 1200)
    assert (found["urls"], found["problem_count"]) == ([], 1200)
    assert found["problems"] == [f"line {n}: 'TBD' is not a URL" for n in range(1, 1001)]
    sheet = base64.b64encode("Name;URL\nCafé;a.test/é".encode("utf-16")).decode()
    assert read(file=sheet)["urls"] == ["https://a.test/%C3%A9"]
    assert "Excel" in read(file=base64.b64encode(b"PK\x03\x04").decode())["error"]["message"]
    assert read()["error"]["field"] == "text"


def test_a_schedule_gives_its_next_run_or_a_plain_refusal(api):
    def ask(schedule, timezone="Asia/Tokyo"):
        body = {"schedule": schedule, "timezone": timezone}
        return api.operator.post("/v1/schedule", json=body).json()

    turn = datetime.fromisoformat(ask("30 7 * * tue")["next_run"])
    assert f"{turn.astimezone(ZoneInfo('Asia/Tokyo')):%a %H:%M}" == "Tue 07:30"
    assert turn - datetime.now(UTC) <= timedelta(days=7)
    assert ask("daily", "Mars")["error"]["field"] == "timezone"
    for schedule, ending in {
        "0 25 * * *": "check its hour",
        "0 6 31 2 *": "check its day of the month",
        "every 5s": "must be 60 seconds or longer",
        "sometimes": "month and day of the week",
    }.items():
        assert ask(schedule)["error"]["message"].endswith(ending)


def test_refusals_name_the_field_in_plain_words(api):
    brand = api.brand()
    for key, value, message in [
        ("max_pages", 1.5, "must be a whole number"),
        ("max_pages", 10**6, "must be at most 100,000"),
        ("timeout", 0, "must be more than 0"),
        ("exclude", ["cart"], "'cart' must start with / or *, as in /cart/* or *.pdf"),
        ("exclude", ["/a"] * 101, "takes at most 100, not 101"),
        ("pins", ["a = https://a..b"], "'https://a..b' is not a valid URL"),
    ]:
        error = brand.put(C, json={"urls": ["http://127.0.0.1/"], key: value}).json()["error"]
        assert error == {"field": key, "message": f"{key}: {message}"}
