"""What a release stored opens whole, and the commands say of it at least what they said then."""

import json

import pytest

from crawlerproj.stores.records.stored_format import FORMAT_VERSION
from crawlerproj.stores.secret_encryption import secrets_of
from tests.support import samples


def as_far_as(then, now):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in now if key in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_format_opens_whole(cli, serve, version):
    sample, site = samples.SAMPLES / str(version), serve(samples.routes(2))
    backends = samples.apart(cli, site)
    samples.restore(sample, cli)
    known = json.loads((sample / "known.json").read_text())
    for hit in known["answers"]["search shop walruses"]:
        del hit["score"]  # Ranking may improve.
    assert as_far_as(known["answers"], samples.answers_of(cli)) == known["answers"]

    assert cli.run("cat", "shop", f"{samples.ORIGIN}/b.txt").stdout == "Café".encode()
    assert backends.records.tokens.with_secret(known["token"]).brand == "acme"
    members = backends.records.crawlers.get("acme", "members")
    assert samples.PASSWORD in secrets_of(members, backends.settings).values()
    backends.close()

    (summary,) = cli.run("run", "shop", "--json").json
    assert (summary["number"], summary["counts"]["unchanged"], summary["stored_bytes"]) == (3, 5, 0)
