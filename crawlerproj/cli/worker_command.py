"""The `worker` command."""

import logging
import sys
from argparse import Namespace

from crawlerproj.cli.context import overrides_of
from crawlerproj.cli.supervisor import Supervisor
from crawlerproj.cli.terminal import stamp_log_lines
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_MOST_PROCESSES = 256


def worker(arguments: Namespace) -> int:
    try:
        return _work(arguments)
    except KeyboardInterrupt:  # Told to stop before it had begun.
        return 0


def _work(arguments: Namespace) -> int:
    overrides = overrides_of(arguments)
    if arguments.concurrency is not None:
        overrides["CONCURRENT_REQUESTS"] = arguments.concurrency
    settings = Settings.load(overrides)
    if arguments.processes is not None and not 1 <= arguments.processes <= _MOST_PROCESSES:
        raise BadInput(f"--processes must be from 1 to {_MOST_PROCESSES}")
    backends = Backends(settings)
    backends.check()
    stamp_log_lines()
    if not arguments.supervised and (arguments.processes or settings.ec2_instance_id):
        backends.close()
        command = [sys.executable, "-P", "-m", "crawlerproj", "worker", "--supervised"]
        command += [] if arguments.coordinate else ["--no-coordinate"]
        command += [] if arguments.process else ["--no-process"]
        return Supervisor(command, overrides, settings, arguments.processes or 1).run()

    from crawlerproj.cli import spider_runner

    process = spider_runner.new_process(overrides)
    logger.info("Working with up to %d open requests.", settings.concurrent_requests)
    spider_arguments = {
        "_backends": backends,
        "coordinate": arguments.coordinate,
        "process": arguments.process,
    }
    runner = spider_runner.Runner(supervised=arguments.supervised)
    runner.run(process, process.create_crawler("worker"), spider_arguments)
    logger.info("Stopped.")
    return 0
