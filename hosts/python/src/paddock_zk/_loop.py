"""A server's thread: the fixture's loop of docs/abi.md."""

import itertools
import json
import logging
import socket
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from ._abi import Command, Output, Reader, buffer, int32, int64, record
from ._errors import RefusedError, ServerFailedError
from ._instance import Instance
from ._request import Request, parse_request
from ._sockets import Sockets

_CLOSED = "the server is closed: use stop for one that is to come back"


@dataclass
class Reply:
    """What the module gave for one command."""

    result: Reader = field(default_factory=Reader)
    files: dict[str, bytes] = field(default_factory=dict)


class Loop:
    """Owns an instance and its sockets. Its public methods are for any thread."""

    def __init__(self, listener: socket.socket, options: str, logger: logging.Logger) -> None:
        self._instance = Instance()
        self._logger = logger
        self._queued = bytearray()
        self._sockets = Sockets(listener, self._queued.extend, logger)
        self._step_at: float | None = None  # None if only input can make work
        self._failure: ServerFailedError | None = None
        self._trap: ServerFailedError | None = None
        self._tags = itertools.count(1)
        self._losses: dict[int, Future[Request]] = {}
        self._lock = threading.Lock()  # for the next two
        self._controls: list[tuple[bytes, Future[Reply]]] = []
        self._closed = False
        try:
            self._call(record(Command.NEW_FIXTURE, buffer(options)))
        except BaseException:
            self._release()
            raise
        self._thread = threading.Thread(target=self._run, name="paddock-zk", daemon=True)
        self._thread.start()

    @property
    def closed(self) -> bool:
        return self._closed

    def control(self, commands: bytes) -> Reply:
        """Sends commands after the input that has arrived, and waits for the module to carry them out."""
        reply: Future[Reply] = Future()
        with self._lock:
            if self._closed:
                raise RefusedError(_CLOSED)
            self._refuse_own_thread()
            self._controls.append((commands, reply))
            self._sockets.wake()
        return reply.result()

    def lose_next_reply(self, path: str) -> Future[Request]:
        tag = next(self._tags)
        command = record(Command.LOSE_NEXT_REPLY, int32(tag), buffer(path))
        lost: Future[Request] = Future()
        self._losses[tag] = lost  # first, since a write can match before control returns
        try:
            self.control(command)
        except BaseException:
            self._losses.pop(tag, None)
            raise
        return lost

    def close(self) -> None:
        self._refuse_own_thread()
        with self._lock:
            if not self._closed:
                self._closed = True
                self._sockets.wake()
        self._thread.join()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _refuse_own_thread(self) -> None:
        if threading.current_thread() is self._thread:
            raise RefusedError("a callback or log handler runs on the server's thread, and cannot control it: use another thread")

    def _run(self) -> None:
        try:
            while not self._closed:
                self._turn()
            with suppress(ServerFailedError):  # close raises it
                self._call(record(Command.STOP))
        except Exception as error:
            self._fail(ServerFailedError(f"the server's thread failed: {error!r}"))
            raise
        finally:
            with self._lock:
                self._closed = True
            for _, reply in self._controls:
                reply.set_exception(self._failure or RefusedError(_CLOSED))
            self._release()
            self._cancel_losses(RefusedError("the server was closed before a write matched lose_next_reply"))

    def _turn(self) -> None:
        # A control that was asked for before the poll comes after all that its caller had sent.
        control_count = len(self._controls)
        if control_count or self._queued:
            self._sockets.poll(0)
        else:
            self._sockets.poll(None if self._step_at is None else self._step_at - time.monotonic())
        if self._queued or (self._step_at is not None and time.monotonic() >= self._step_at):
            with suppress(ServerFailedError):  # the next control or close raises it
                self._call(record(Command.STEP))
        for _ in range(control_count):
            with self._lock:
                commands, reply = self._controls.pop(0)
            try:
                reply.set_result(self._call(commands))
            except Exception as error:
                reply.set_exception(error)

    def _call(self, commands: bytes) -> Reply:
        reply, refusal = Reply(), None
        for kind, output in Reader(self._call_instance(commands)).records():
            match kind:
                case Output.SEND:
                    self._sockets.send(output)
                case Output.RESULT:
                    reply.result = output
                case Output.FILE:
                    name = output.text()
                    reply.files[name] = bytes(output.buffer())
                case Output.REFUSAL:
                    refusal = RefusedError(output.text())
                case Output.LOG:
                    self._log(output.text())
                case Output.LOST_REPLY:
                    with suppress(KeyError, InvalidStateError):  # the test no longer waits for it
                        self._losses.pop(output.int32()).set_result(parse_request(output.text()))
                case Output.STATUS:
                    self._take_status(output)
        if refusal:
            raise refusal
        return reply

    def _call_instance(self, commands: bytes) -> bytearray:
        clock = record(Command.CLOCK, int64(time.time_ns() // 10**6), int64(time.monotonic_ns() // 10**6))
        batch = bytearray().join([clock, self._queued, commands])
        self._queued.clear()
        if self._trap is None:
            try:
                return self._instance.call(batch)
            except ServerFailedError as trap:
                self._trap, self._step_at = trap, None
                self._fail(trap)
                self._cancel_losses(trap)
        self._sockets.drop_all()  # the port is kept, so that clients cannot reach another test's server there
        raise self._trap

    def _take_status(self, status: Reader) -> None:
        _, failure, wait_ms = status.int32(), status.text(), status.int64()
        self._step_at = None if wait_ms < 0 else time.monotonic() + wait_ms / 1000
        if not failure:
            self._failure = None
        elif self._failure is None:
            self._fail(ServerFailedError(failure))

    def _fail(self, failure: ServerFailedError) -> None:
        self._failure = failure
        self._logger.error("the server has stopped: %s", failure)

    def _log(self, text: str) -> None:
        entry = json.loads(text)
        level = logging.getLevelNamesMapping()[entry["level"]]
        # repr keeps a client's text on one line, with no control characters.
        fields = [f"{key}={value!r}" for key, value in zip(entry["fields"][::2], entry["fields"][1::2], strict=True)]
        self._logger.log(level, "%s", " ".join([entry["message"], *fields]))

    def _cancel_losses(self, reason: Exception) -> None:
        for tag in list(self._losses):
            with suppress(KeyError, InvalidStateError):
                self._losses.pop(tag).set_exception(reason)

    def _release(self) -> None:
        self._sockets.close()
        self._instance.close()
