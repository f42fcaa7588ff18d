"""A ZooKeeper server that runs inside a Python test, with the controls that make it fail when the test says so."""

from ._errors import PaddockError, RefusedError, ServerFailedError
from ._request import Request
from ._server import Server, Session, Stall, start

__all__ = ["PaddockError", "RefusedError", "Request", "Server", "ServerFailedError", "Session", "Stall", "start"]
