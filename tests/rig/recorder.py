"""Passes TCP connections on to a loopback port, and keeps every byte."""

import re
import socket
import threading
from contextlib import suppress
from typing import Self


class Recorder:
    def __init__(self, listener: socket.socket, target_port: int) -> None:
        self.listener = listener
        self.target_port = target_port
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # One for each direction of each connection, so that no word is split by another's bytes.
        self.streams: list[bytearray] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Closing alone would not end a call of `accept`.
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def newest_bearer_token(self) -> str:
        *_, token = re.findall(rb"(?i)authorization: Bearer (\S+)", b"".join(self.streams))
        return bytes(token).decode()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.target_port)) as server:
            replies = threading.Thread(target=self._copy, args=[server, client], daemon=True)
            replies.start()
            self._copy(client, server)
            replies.join()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        stream = bytearray()
        self.streams.append(stream)
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(65536):
                stream += piece
                sink.sendall(piece)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
