import pytest

from crawlerproj.core.extract.sitemap_parser import read_sitemap, unix_time

SITE = "https://example.org/"
DAY = 1_704_153_600  # 2 January 2024.
FILES = {
    "sitemap": """<urlset>
        <url><loc>/a</loc><lastmod>2024-01-02</lastmod></url>
        <url><loc>/none</loc></url>
        <url><lastmod> 2024-01-02T03:00:00+02:00 </lastmod><loc>/b</loc></url>
        <url><loc>/bad</loc><lastmod>0000-00-00</lastmod></url></urlset>""",
    "index": """<sitemapindex>
        <sitemap><loc>/a</loc><lastmod>2024-01-02</lastmod></sitemap>
        <sitemap><loc>/b</loc><lastmod>2024-01-02T01:00Z</lastmod></sitemap></sitemapindex>""",
    "rss": """<rss><channel><pubDate>Mon, 01 Jan 2029 00:00:00 GMT</pubDate>
        <item><link>/none</link></item>
        <item><guid>https://example.org/a</guid><pubDate>2 Jan 2024 00:00 GMT</pubDate></item>
        <item><pubDate><![CDATA[Mon, 01 Jan 2024 20:00:00 EST]]></pubDate><link>/b</link></item>
        <item><link>/bad</link><pubDate>yesterday</pubDate></item></channel></rss>""",
    "atom": """<feed><updated>2029-01-01T00:00:00Z</updated>
        <entry><link href="/a"/><updated>2024-01-02T00:00:00Z</updated>
            <source><updated>2029-01-01T00:00:00Z</updated></source></entry>
        <entry><updated>2024-01-02T01:00:00Z</updated><published>2020-01-01</published>
            <link href="/b"/></entry>
        <entry><link href="/none"/></entry><updated>2029-01-01T00:00:00Z</updated></feed>""",
    "atom 0.3": """<feed version="0.3">
        <entry><link rel="alternate" href="/a"/><modified>2024-01-02T00:00:00Z</modified></entry>
        <entry><modified>2024-01-02T01:00:00Z</modified><link href="/b"/></entry></feed>""",
}


@pytest.mark.parametrize("kind", FILES)
def test_each_url_gets_its_own_date_and_only_when_asked(kind):
    plain = read_sitemap(FILES[kind].encode(), SITE)
    dated = read_sitemap(FILES[kind].encode(), SITE, with_dates=True)
    assert dated.dates == {SITE + "a": DAY, SITE + "b": DAY + 3600}
    assert plain.dates == {}
    assert (dated.urls, dated.sitemaps, dated.problem) == (plain.urls, plain.sitemaps, None)


def test_a_year_or_a_month_means_its_start():
    assert (unix_time("2024"), unix_time("2024-02")) == (DAY - 86_400, DAY + 30 * 86_400)
    assert unix_time("2024-13") is None
