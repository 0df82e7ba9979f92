"""The whole product on a real OpenSearch that is stopped for a minute."""

import time

from crawlerproj.processing.backlog import crawlers_to_process
from tests.processing.test_stale_index import check_a_restore_is_noticed
from tests.support.knowledge import STORES, busy_site, client_of, everything, save
from tests.support.servers import wait_until

PAGES = 600


def test_the_index_ends_as_after_an_undisturbed_run(lone_cli, serve, server):
    cli, site = lone_cli, serve(busy_site(PAGES))
    cli.env["SEARCH_URL"] = server.url
    records = cli.backends.records
    _, shaken = (save(cli, site.url, STORES, name) for name in ("calm", "shaken"))
    assert cli.run("run", "calm").code == 0

    cli.start("worker")
    cli.run("run", "shaken", "--detach")
    wait_until(lambda: records.processing.state(shaken.id).get("seq"), "the first batch")
    server.kill()
    time.sleep(60)
    assert (records.marks.count(shaken.id), cli.executions("shaken")[0].state) == (0, "finished")
    done = cli.run("search", "shaken", "amber")
    assert (done.code, "SEARCH_URL" in done.stderr) == (1, True)
    server.start()
    wait_until(lambda: not crawlers_to_process(records), "the index to catch up")

    with client_of(cli) as client:
        assert (
            client._backends.index.position(shaken.id) == records.processing.state(shaken.id)["seq"]
        )
        assert everything(client, "shaken", PAGES) == everything(client, "calm", PAGES)


def test_a_restore_is_noticed_on_the_server(install, serve, server):
    check_a_restore_is_noticed(install(SEARCH_URL=f"{server.url}/restored"), serve)
