"""The options and the controls, between Python's types and the module's."""

import json
import logging
import os
import socket
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self, TypeAlias

from ._abi import Command, buffer, int32, int64, record
from ._errors import RefusedError
from ._loop import Loop, Reply
from ._request import Request, parse_requests
from ._sockets import join_address

Session: TypeAlias = int | tuple[int, bytes]
"""A session's id, or the id and password that kazoo gives as client_id."""

_Directory: TypeAlias = str | os.PathLike[str]

_MILLISECOND = timedelta(milliseconds=1)


class Stall:
    """A partition between the server and some clients. It ends at resume, or at the end of a with block."""

    def __init__(self, loop: Loop, number: int) -> None:
        self._loop = loop
        self._number = number

    def resume(self) -> None:
        """Ends the stall, unless it has ended. What was held back then arrives."""
        if not self._loop.closed:
            self._loop.control(record(Command.RESUME, int32(self._number)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resume()


class Server:
    """A standalone ZooKeeper server, on a thread of its own. Get one from start. Any thread may use it."""

    address: str
    """The host:port for clients."""
    port: int

    def __init__(self, loop: Loop, address: str, port: int) -> None:
        self._loop = loop
        self.address = address
        self.port = port

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the server permanently, and frees its thread, sockets and data. Raises ServerFailedError if it had failed."""
        self._loop.close()

    def stop(self) -> None:
        """Shuts down cleanly. Until restart, every connection is closed as it arrives, and no session expires."""
        self._control(Command.STOP)

    def crash(self, seed: int = 0) -> None:
        """Stops by a power cut. Seed 0 loses all that is unsynced, and any other seed loses part of it.

        Under the default settings no acknowledged write is lost.
        """
        self._control(Command.CRASH, _id64("the seed", seed))

    def restart(self) -> None:
        """Stops the server if it is running, and starts it on the same files and port. Sessions survive."""
        self._control(Command.START, buffer(os.urandom(32)))

    def expire_session(self, session: Session) -> bool:
        """Ends a session as if it had timed out; its ephemerals are gone on return. False if it was not open."""
        return self._control(Command.EXPIRE_SESSION, _session(session)).result.boolean()

    def drop_connections(self, *sessions: Session) -> None:
        """Closes the connections of the given sessions, or all if none is given. The sessions stay open."""
        self._control(Command.DROP_CONNECTIONS, int32(len(sessions)), *map(_session, sessions))

    def stall(self, *sessions: Session) -> Stall:
        """Cuts off the given sessions, or all clients. Their connections, new ones too, stay open and carry nothing."""
        return Stall(self._loop, self._control(Command.STALL, int32(len(sessions)), *map(_session, sessions)).result.int32())

    def lose_next_reply(self, path: str = "") -> Future[Request]:
        """Applies the next successful write to the node at path, or below it, and closes its connection in place of the reply.

        The future gives that request, or fails if the server is closed first.
        """
        if not isinstance(path, str):
            raise TypeError(f"lose_next_reply takes a path, as a str, and not {path!r}")
        return self._loop.lose_next_reply(path)

    def requests(self) -> list[Request]:
        """The latest 64 MiB of requests, oldest first, without handshakes, pings or credentials."""
        return parse_requests(self._control(Command.REQUESTS).result.text())

    def clear_requests(self) -> None:
        self._control(Command.CLEAR_REQUESTS)

    def now(self) -> datetime:
        """The time by the server's clock."""
        return datetime.fromtimestamp(0, UTC) + self._control(Command.NOW).result.int64() * _MILLISECOND

    def advance(self, duration: timedelta | float) -> None:
        """Moves a manual clock forward, by a timedelta or by seconds, and does all that becomes due.

        A client that is connected keeps its session, as it would by its pings. One that is stalled or disconnected does not.
        """
        if not isinstance(duration, timedelta):
            duration = timedelta(seconds=duration)
        try:
            self._control(Command.ADVANCE, int64(round(duration / _MILLISECOND)))
        except RefusedError as refusal:
            raise RefusedError(str(refusal).replace("manualClock", "manual_clock=True")) from None

    def files(self) -> dict[str, bytes]:
        """A copy of the version-2 folder, by file name. ZooKeeper can start on it, and so can start(files=...)."""
        return self._control(Command.EXPORT_FILES).files

    def _control(self, command: Command, *fields: bytes) -> Reply:
        return self._loop.control(record(command, *fields))


def start(
    *,
    tree: Mapping[str, str | bytes] | None = None,
    seed_data_dir: _Directory | Iterable[_Directory] | None = None,
    files: Mapping[str, bytes] | None = None,
    manual_clock: bool = False,
    settings: Mapping[str, object] | None = None,
    record_requests: bool = True,
    host: str = "127.0.0.1",
    port: int = 0,
    logger: logging.Logger | None = None,
) -> Server:
    """Starts a server that keeps its files in memory.

    Args:
        tree: Data to start with, by path. Missing parents are made.
        seed_data_dir: A data directory to start on a copy of. For a separate log directory, list both.
        files: The same, from the contents of a version-2 folder, by file name.
        manual_clock: Stops the server's clock, so that only advance moves it.
        settings: Changes to the defaults, by the names in docs/abi.md. Most are zoo.cfg keys.
        record_requests: False keeps requests() empty.
        host: The address to listen on.
        port: By default a free one.
        logger: Receives the server's log. By default it is the logger "paddock_zk".
    """
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(_listen(host or "127.0.0.1", port))
        address = join_address(listener.getsockname())
        options = {
            "settings": dict(settings or {}),
            "manualClock": manual_clock,
            "recordRequests": record_requests,
            "address": address,
        }
        loop = Loop(listener, json.dumps(options), logger or logging.getLogger("paddock_zk"))
        server = on_failure.enter_context(Server(loop, address, listener.getsockname()[1]))
        for path in _seed_files(seed_data_dir):
            loop.control(_seed(Command.SEED_FILE, path.name, path.read_bytes()))
        for name, data in (files or {}).items():
            loop.control(_seed(Command.SEED_FILE, name, data))
        loop.control(b"".join(_seed(Command.SEED_NODE, path, data) for path, data in (tree or {}).items()))
        server.restart()
        on_failure.pop_all()
    return server


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        error.add_note("paddock_zk cannot listen for clients: stop what holds the address, or choose another")
        raise


def _seed_files(directories: _Directory | Iterable[_Directory] | None) -> Iterator[Path]:
    for directory in [directories] if isinstance(directories, str | os.PathLike) else directories or []:
        folder = Path(directory, "version-2")
        if not folder.is_dir():
            raise RefusedError(f"{os.fspath(directory)!r} has no version-2 folder: name the directory that does")
        yield from (path for path in folder.iterdir() if not path.is_dir())


def _seed(command: Command, name: str, data: str | bytes) -> bytes:
    if not isinstance(name, str) or not isinstance(data, str | bytes):
        raise TypeError(f"cannot seed {name!r}: its name must be a str, and its data a str or bytes")
    return record(command, buffer(name), buffer(data))


def _session(session: Session) -> bytes:
    return _id64("a session id, taken while its client is connected,", session[0] if isinstance(session, tuple) else session)


def _id64(what: str, value: int) -> bytes:
    """Takes both signs, since clients give ids as signed numbers, and logs show them as unsigned."""
    if not isinstance(value, int):
        raise TypeError(f"{what} must be an int, and not {value!r}")
    if not -(2**63) <= value < 2**64:
        raise ValueError(f"{what} must fit in 64 bits, and {value} does not")
    return (value % 2**64).to_bytes(8)
