"""The zk_server fixture. pytest loads this module by itself once the package is installed."""

from collections.abc import Iterator
from typing import Any

import pytest

from ._server import Server, start


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "zk_server(**options): the options of paddock_zk.start for the zk_server fixture")


@pytest.fixture
def zk_server(request: pytest.FixtureRequest) -> Iterator[Server]:
    """A new ZooKeeper server on a free loopback port. The zk_server marker gives its options."""
    options: dict[str, Any] = {}
    for marker in request.node.iter_markers("zk_server"):  # the closest comes first, and wins
        if marker.args:
            raise TypeError("the zk_server marker takes only keywords, as in zk_server(manual_clock=True)")
        options = {**marker.kwargs, **options}
    with start(**options) as server:
        yield server
