"""The records of docs/abi.md."""

from collections.abc import Iterator
from enum import IntEnum


class Command(IntEnum):
    CLOCK = 3
    CONNECT = 4
    RECEIVE = 5
    SENT = 6
    DISCONNECT = 7
    EXPIRE_SESSION = 13
    CRASH = 17
    NEW_FIXTURE = 71
    SEED_FILE = 72
    SEED_NODE = 73
    START = 74
    STOP = 75
    STEP = 76
    ADVANCE = 77
    NOW = 78
    DROP_CONNECTIONS = 79
    STALL = 80
    RESUME = 81
    LOSE_NEXT_REPLY = 82
    REQUESTS = 83
    CLEAR_REQUESTS = 84
    EXPORT_FILES = 85


class Output(IntEnum):
    STATUS = 101
    SEND = 102
    LOG = 103
    RESULT = 104
    REFUSAL = 105
    FILE = 106
    LOST_REPLY = 107


def int32(value: int) -> bytes:
    return value.to_bytes(4, signed=True)


def int64(value: int) -> bytes:
    return value.to_bytes(8, signed=True)


def buffer(value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return int32(len(data)) + data


def record(command: Command, *fields: bytes) -> bytes:
    return b"".join([int32(command), int32(sum(map(len, fields))), *fields])


class Reader:
    """Takes fields from the front of some bytes."""

    def __init__(self, data: bytes | bytearray | memoryview = b"") -> None:
        self._rest = memoryview(data)

    def _take(self, count: int) -> memoryview:
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def boolean(self) -> bool:
        return self._take(1)[0] != 0

    def int32(self) -> int:
        return int.from_bytes(self._take(4), signed=True)

    def int64(self) -> int:
        return int.from_bytes(self._take(8), signed=True)

    def buffer(self) -> memoryview:
        return self._take(max(self.int32(), 0))

    def text(self) -> str:
        return str(self.buffer(), errors="replace")

    def records(self) -> Iterator[tuple[int, "Reader"]]:
        while self._rest:
            yield self.int32(), Reader(self.buffer())
