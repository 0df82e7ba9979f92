"""The commands `backup`, `restore` and `tidy`."""

from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

from crawlerproj.cli.context import backends_of
from crawlerproj.cli.terminal import amount, counted, say, show_json
from crawlerproj.control.backups.backing_up import back_up
from crawlerproj.control.backups.backup_file import Manifest
from crawlerproj.control.backups.restoring import finish_external_restore
from crawlerproj.control.backups.restoring import restore as restore_file
from crawlerproj.control.coordinator import tidying
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import iso

_TIDIED = ("orphan_packs", "orphan_bytes", "url_lists", "expired_bytes")


def backup(arguments: Namespace) -> int:
    if arguments.file == "-":
        raise BadInput("a backup cannot go to standard output: name a file")
    path, options = Path(arguments.file), {"replace": arguments.replace, "with_key": arguments.key}
    manifest = back_up(backends_of(arguments), path, **options)
    return _report(arguments, manifest, f"Backed up to {path} ({amount(path.stat().st_size)})")


def restore(arguments: Namespace) -> int:
    if arguments.external == bool(arguments.file):
        raise BadInput("give either the backup's FILE or --external")
    backends, code = backends_of(arguments), 0
    if arguments.external:
        if arguments.replace or not arguments.key:
            raise BadInput("--external takes neither --replace nor --without-key")
        finish_external_restore(backends)
        if arguments.json:
            show_json({"external": True})
        say("The queues, the feed of changes and the search index now follow the records.")
    else:
        options = {"replace": arguments.replace, "with_key": arguments.key}
        manifest = restore_file(backends, Path(arguments.file), **options)
        code = _report(arguments, manifest, f"Restored the backup of {iso(manifest.made_at)}")
    if unfinished := backends.records.executions.oldest_unfinished(None, 1)[0]:
        say(
            f"Unfinished executions: {unfinished:,}. `{program()} status` lists them, and "
            "`run`, or `resume` and a worker, go on with them."
        )
    return code


def _report(arguments: Namespace, manifest: Manifest, what: str) -> int:
    counts = {name: manifest.records.get(name, 0) for name in ("crawlers", "executions", "pages")}
    counts["packs"], missing = manifest.packs, manifest.missing_packs
    if arguments.json:
        when = {"file": arguments.file, "made_at": iso(manifest.made_at)}
        show_json({**when, **counts, "missing_packs": missing})
    # URLs that failed or redirect have a record in `pages` too.
    said = map(counted, counts.values(), ("crawler", "execution", "URL", "pack"))
    say(f"{what}: {', '.join(said)}.")
    if missing:
        say(
            f"Packs that the content store had lost or cut off: {len(missing):,}, such as "
            f"{missing[0]}. The backup lacks the bodies in them."
        )
    return int(bool(missing))


def tidy(arguments: Namespace) -> int:
    backends = backends_of(arguments)
    backends.check(with_redis=False)
    went = tidying.tidy(backends, datetime.now(UTC))
    if arguments.json:
        show_json({name: went[name] for name in _TIDIED})
    say(
        f"Orphan packs deleted: {went['orphan_packs']:,} ({amount(went['orphan_bytes'])}). "
        f"Replaced lists of URLs deleted: {went['url_lists']:,}."
    )
    if backends.settings.keep_versions_days:
        later = ", which are freed in a day" if went["expired_bytes"] else ""
        say(f"Old versions expired: {amount(went['expired_bytes'])}{later}.")
    return 0
