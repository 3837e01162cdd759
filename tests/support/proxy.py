"""A broker behind a proxy that can be cut, and can demand TLS and a SASL password."""

import socket
import struct
import threading
from contextlib import ExitStack, suppress

from judder_services.bus.broker import free_port, local_broker

_API_VERSIONS, _SASL_HANDSHAKE, _SASL_AUTHENTICATE = 18, 17, 36


class ProxiedBroker(ExitStack):
    def __init__(self, tls=None, password=None):
        super().__init__()
        self._tls, self._password, self._sockets, self._is_cut = tls, password, set(), False
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address, self._inner = f"127.0.0.1:{listener.getsockname()[1]}", free_port()
        self.enter_context(local_broker(self._inner, listener.getsockname()[1]))
        _in_background(self._accept, listener)

    def cut(self):
        self._is_cut = True
        for end in list(self._sockets):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._is_cut = False

    def _accept(self, listener):
        while True:
            _in_background(self._serve, listener.accept()[0])

    def _serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client = self._tls.wrap_socket(client, server_side=True) if self._tls else client
        trusted = self._password is None
        with client, socket.create_connection(("127.0.0.1", self._inner)) as broker:
            self._sockets.add(client)
            try:
                while not self._is_cut:
                    request = _receive(client)
                    api, version = struct.unpack(">hh", request[4:8])
                    if trusted or api == _API_VERSIONS:
                        broker.sendall(request)
                        client.sendall(_receive(broker))
                        continue
                    if api == _SASL_HANDSHAKE:
                        body = struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
                    elif api == _SASL_AUTHENTICATE and b"\0" + self._password in request:
                        trusted, body = True, [bytes(8), bytes(16), b"\0\0\0\0\1" + bytes(9)][version]
                    else:
                        return
                    client.sendall(struct.pack(">i", 4 + len(body)) + request[8:12] + body)
            finally:
                self._sockets.discard(client)


def _receive(end):
    data, size = bytearray(), 4
    while len(data) < size:
        if not (part := end.recv(size - len(data))):
            raise ConnectionError
        data += part
        if len(data) == 4:
            size += int.from_bytes(data)
    return data


def _in_background(work, *arguments):
    def run():
        with suppress(OSError):
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()
