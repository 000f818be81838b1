"""A TCP relay on loopback in front of the test's S3 server, which can watch requests and go down."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, port):
        self.down = False
        self.watch = lambda data: None
        self._port = port

    def __enter__(self):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.down = True
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._server.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError), source:
            while (data := source.recv(65536)) and not self.down:
                self.watch(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
