"""The `serve` command."""

import os
import signal
import socket
import sys
import threading
from argparse import Namespace
from ipaddress import ip_address

import uvicorn

from crawlerproj.cli.context import overrides_of
from crawlerproj.cli.supervisor import Supervisor
from crawlerproj.cli.terminal import on_stop_signals, say, show, show_json, stamp_log_lines
from crawlerproj.core.model.errors import BadInput, CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from crawlerproj.web.app import make_app
from crawlerproj.web.service import Service

_GRACE_S = 5


def serve(arguments: Namespace) -> int:
    try:
        with _listen(arguments.host, arguments.port) as listener:
            return _serve(arguments, listener)
    except KeyboardInterrupt:  # A stop signal arrived before the server had started.
        return 0


def _serve(arguments: Namespace, listener: socket.socket) -> int:
    overrides = overrides_of(arguments)
    backends = Backends(Settings.load(overrides))
    backends.check()
    service = Service(backends)
    config = uvicorn.Config(
        make_app(service),
        log_config=None,
        access_log=False,  # An access log would record queries and signed links.
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_GRACE_S,
    )
    server = uvicorn.Server(config)

    def run() -> None:
        try:
            server.run([listener])
        finally:
            if not server.should_exit:
                os.kill(os.getpid(), signal.SIGTERM)

    _announce(arguments, listener, service)
    stamp_log_lines()
    # Signals are left to this thread, which may have a worker to drain first.
    thread, code = threading.Thread(target=run, daemon=True), 0
    thread.start()
    try:
        if arguments.worker:
            command = [sys.executable, "-P", "-m", "crawlerproj", "worker", "--supervised"]
            code = Supervisor(command, overrides, backends.settings, 1).run()
        else:
            while True:
                signal.pause()
    except KeyboardInterrupt:
        pass
    failed, server.should_exit = not thread.is_alive(), True
    on_stop_signals(lambda *_: setattr(server, "force_exit", True))
    thread.join(2 * _GRACE_S)
    service.query_log.close()
    return 1 if failed else code


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise BadInput("--port must be from 0 (any free one) to 65535")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise BadInput(f"--host: {host!r:.80} is not an address of this machine") from None
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise CrawlerprojError(
            f"cannot listen on {host} port {port}: {cause}. Choose another --port or --host"
        ) from None


def _announce(arguments: Namespace, listener: socket.socket, service: Service) -> None:
    host, port = listener.getsockname()[:2]
    address = ip_address(host)
    if address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    link = None
    if arguments.link and (address.is_loopback or sys.stdout.isatty()):
        link = f"{url}/#token={service.admit_local_user()}"
    say(f"Serving the API and the console at {url}")
    if not address.is_loopback:
        say("Other machines can connect, without encryption: put a TLS proxy in front.")
    if arguments.json:
        show_json({"url": url, "link": link})
    elif link:
        say("This link signs you in as the operator, for as long as this server runs:")
        show(link)
    sys.stdout.flush()
