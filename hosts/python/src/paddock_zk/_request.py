import json
from base64 import b64decode
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    """A request that reached the server. A field that its op does not have is None."""

    session: int
    op: str
    """ZooKeeper's name for the opcode, such as "create", "getData" or "multi"."""
    path: str | None = None
    data: bytes | None = None
    version: int | None = None
    watch: bool | None = None
    ephemeral: bool | None = None
    sequential: bool | None = None
    items: tuple["Request", ...] | None = None
    """The steps of a multi or multiRead."""


def parse_request(text: str) -> Request:
    return _from_json(json.loads(text))


def parse_requests(text: str) -> list[Request]:
    return [_from_json(fields) for fields in json.loads(text)]


def _from_json(fields: dict[str, Any]) -> Request:
    fields["session"] = int(fields["session"])
    if "data" in fields:
        fields["data"] = b64decode(fields["data"])
    if "items" in fields:
        fields["items"] = tuple(map(_from_json, fields["items"]))
    return Request(**fields)
