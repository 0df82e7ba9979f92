"""An HTTP proxy on loopback that asks for a login."""

import base64
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

HOST = "127.0.0.1"
LOGIN, AUTHORIZATION = "me:s3cret%40%C3%A9", b"Basic " + base64.b64encode("me:s3cret@é".encode())


class Proxy(socketserver.ThreadingTCPServer):
    """Takes every host for 127.0.0.1. With `says`, it answers that instead."""

    daemon_threads = True

    def __init__(self, tls=None, says=None):
        super().__init__((HOST, 0), None)
        self.asked, self.says = [], says
        self.url = f"{'https' if tls else 'http'}://{LOGIN}@{HOST}:{self.server_address[1]}"
        self.settings = {"proxy_url": self.url}
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, client, _address):
        data = client.recv(65536)
        if self.says is not None:
            return client.sendall(self.says() if callable(self.says) else self.says)
        if AUTHORIZATION not in data:
            return client.sendall(b"HTTP/1.1 407 Who\r\n\r\n")
        method, target = data.decode().split()[:2]
        tunnel = method == "CONNECT"
        port = urlsplit(f"//{target}" if tunnel else target).port
        with socket.create_connection((HOST, port)) as site:
            if tunnel:
                self.asked.append(f"CONNECT {target}")
                client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                data = client.recv(65536)
            source = client
            while data:
                if source is client and not tunnel:
                    assert AUTHORIZATION in data
                    self.asked.append(url := data.decode().split()[1])
                    data = data.replace(url.encode(), urlsplit(url).path.encode(), 1)
                (site if source is client else client).sendall(data)
                source = select.select([client, site], [], [])[0][0]
                data = source.recv(65536)
        return None

    def handle_error(self, *_):
        pass

    def stop(self):
        self.shutdown()
        self.server_close()
