"""The listener and the clients' sockets. What happens on them becomes commands for the module."""

import contextlib
import itertools
import logging
import selectors
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ._abi import Command, Reader, buffer, int32, record

_READ_BYTES = 256 * 1024
_LINGER_SECONDS = 1.0
"""How long a closing connection has to take its last bytes."""
_ACCEPT_RETRY_SECONDS = 0.05


def join_address(address: tuple[Any, ...]) -> str:
    host, port = address[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(eq=False)
class _Connection:
    number: int
    sock: socket.socket
    unsent: bytearray = field(default_factory=bytearray)
    watched_events: int = 0
    paused: bool = False
    input_ended: bool = False


class Sockets:
    """Only wake may be called from another thread."""

    def __init__(self, listener: socket.socket, queue: Callable[[bytes], None], logger: logging.Logger) -> None:
        self._listener = listener
        self._queue = queue
        self._logger = logger
        self._connections: dict[int, _Connection] = {}
        self._close_deadlines: dict[_Connection, float] = {}
        self._numbers = itertools.count(1)
        self._woken, self._waker = socket.socketpair()
        for sock in (listener, self._woken, self._waker):
            sock.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(listener, selectors.EVENT_READ, lambda _: self._accept())
        self._selector.register(self._woken, selectors.EVENT_READ, lambda _: self._woken.recv(_READ_BYTES))

    def wake(self) -> None:
        with contextlib.suppress(BlockingIOError):  # it has been woken already
            self._waker.send(b"!")

    def poll(self, timeout: float | None) -> None:
        """Waits for a socket or for wake, and serves the sockets that are ready."""
        if self._close_deadlines:
            timeout = _LINGER_SECONDS if timeout is None else min(timeout, _LINGER_SECONDS)
        for key, events in self._selector.select(timeout):
            key.data(events)
        for connection, deadline in list(self._close_deadlines.items()):
            if time.monotonic() >= deadline:
                self._drop(connection)

    def send(self, output: Reader) -> None:
        """Carries out a Send."""
        number, close, paused, data, discard = (
            output.int32(),
            output.boolean(),
            output.boolean(),
            output.buffer(),
            output.boolean(),
        )
        connection = self._connections.get(number)
        if connection is None:
            return
        if discard:
            self._drop(connection)
            return
        connection.unsent += data
        connection.paused = paused
        if close:
            self._close_deadlines.setdefault(connection, time.monotonic() + _LINGER_SECONDS)
        self._serve(connection, selectors.EVENT_WRITE)

    def drop_all(self) -> None:
        for connection in list(self._connections.values()):
            self._drop(connection)

    def close(self) -> None:
        self.drop_all()
        self._selector.close()
        for sock in (self._listener, self._woken, self._waker):
            sock.close()

    def _accept(self) -> None:
        try:
            sock, peer = self._listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError as error:
            self._logger.warning("cannot accept a connection: %s", error)
            time.sleep(_ACCEPT_RETRY_SECONDS)  # the listener stays ready, so the loop would spin
            return
        sock.setblocking(False)
        with contextlib.suppress(OSError):  # it was reset already, which the first read will find
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection = _Connection(next(self._numbers), sock)
        self._connections[connection.number] = connection
        self._report(Command.CONNECT, connection, buffer(join_address(peer)))
        self._watch(connection)

    def _serve(self, connection: _Connection, events: int) -> None:
        try:
            if events & selectors.EVENT_READ:
                self._read(connection)
            if events & selectors.EVENT_WRITE:
                self._write(connection)
        except BlockingIOError:
            pass
        except OSError:
            self._drop(connection)
            return
        if connection in self._close_deadlines and connection.input_ended and not connection.unsent:
            self._drop(connection)
        else:
            self._watch(connection)

    def _read(self, connection: _Connection) -> None:
        data = connection.sock.recv(_READ_BYTES)
        if not data:
            connection.input_ended = True
            self._report(Command.DISCONNECT, connection)
        elif connection not in self._close_deadlines:
            self._report(Command.RECEIVE, connection, buffer(data))

    def _write(self, connection: _Connection) -> None:
        if connection.unsent:
            count = connection.sock.send(connection.unsent)
            del connection.unsent[:count]
            self._report(Command.SENT, connection, int32(count))
        if connection in self._close_deadlines and not connection.unsent:
            # Closing with input unread would reset the connection, and the client could lose the last reply.
            connection.sock.shutdown(socket.SHUT_WR)

    def _watch(self, connection: _Connection) -> None:
        reading = not connection.input_ended and (not connection.paused or connection in self._close_deadlines)
        events = (selectors.EVENT_READ if reading else 0) | (selectors.EVENT_WRITE if connection.unsent else 0)
        if events == connection.watched_events:
            return
        if connection.watched_events:
            self._selector.unregister(connection.sock)
        if events:
            self._selector.register(connection.sock, events, partial(self._serve, connection))
        connection.watched_events = events

    def _drop(self, connection: _Connection) -> None:
        if connection.watched_events:
            self._selector.unregister(connection.sock)
        connection.sock.close()
        del self._connections[connection.number]
        self._close_deadlines.pop(connection, None)
        self._report(Command.DISCONNECT, connection)

    def _report(self, command: Command, connection: _Connection, *fields: bytes) -> None:
        self._queue(record(command, int32(connection.number), *fields))
