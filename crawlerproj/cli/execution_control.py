"""Commands that act on a crawler's latest execution."""

import contextlib
import time
from argparse import Namespace
from collections.abc import Callable

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.display import UPDATE_EVERY_S, display_for_stderr
from crawlerproj.cli.summary import Ending, report
from crawlerproj.cli.terminal import say, show_json
from crawlerproj.control.operations import execution_lifecycle
from crawlerproj.control.operations.fleet_status import progress_from_redis, warn_if_no_worker
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import NotFound, Unavailable
from crawlerproj.core.model.execution import Progress, State
from crawlerproj.stores.backends import Backends

_ASK_REDIS_EVERY_S = 1


def pause(arguments: Namespace) -> int:
    return _change_state(arguments, execution_lifecycle.pause, [State.PAUSED])


def resume(arguments: Namespace) -> int:
    return _change_state(arguments, execution_lifecycle.resume, [State.QUEUED, State.RUNNING])


def cancel(arguments: Namespace) -> int:
    return _change_state(arguments, execution_lifecycle.cancel, list(State))


def _change_state(
    arguments: Namespace, action: Callable[[Backends, Crawler], bool], goals: list[State]
) -> int:
    backends, crawler = named_crawler(arguments)
    had_ended = find_execution(backends, crawler).state.ended
    changed = action(backends, crawler)
    execution = find_execution(backends, crawler)
    if arguments.json:
        show_json(backends.records.summary(execution).as_json())
    steers_passes = crawler.options.fast_crawl and execution.state.ended
    if not (had_ended and steers_passes):
        verb = "is" if changed and not had_ended else "was already"
        say(f"Execution {execution.number} of {crawler.name} {verb} {execution.state}.")
    if crawler.spider and execution.state is State.PAUSED:
        say("Its spider stops. Run the same scrapy command to go on.")
    if steers_passes and execution.passes_stopped:
        say("The crawler's fast passes are stopped until `resume`, or until its next execution.")
    elif steers_passes:
        say("The crawler's fast passes go on.")
    if changed and execution.state is State.QUEUED:
        warn_if_no_worker(backends, "nothing is fetched")
    return 0 if changed or steers_passes or execution.state in goals else 1


def wait(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    execution, progress, asked_at = find_execution(backends, crawler), Progress(), 0.0
    with contextlib.closing(display_for_stderr()) as display:
        while not execution.state.ended:
            time.sleep(UPDATE_EVERY_S)
            try:
                if (latest := backends.records.executions.get(execution.id)) is None:
                    raise NotFound(f"{crawler.name} was deleted")
                execution = latest
                if not execution.state.ended and time.monotonic() > asked_at + _ASK_REDIS_EVERY_S:
                    asked_at, progress = time.monotonic(), progress_from_redis(backends, execution)
            except Unavailable as error:
                progress = Progress(progress.done, progress.queued, progress.failed, str(error))
            display.update(progress)
    return report(Ending(backends.records.summary(execution)), as_json=arguments.json)
