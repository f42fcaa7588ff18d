import os
from pathlib import Path

CACHE_HOME = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")


def test_the_closest_marker_wins_and_each_test_has_its_own_server_under_xdist(pytester, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", CACHE_HOME)  # pytester changes the home, where the compiled code is
    pytester.makepyfile("""
        import pytest
        from kazoo.client import KazooClient

        pytestmark = pytest.mark.zk_server(manual_clock=True, tree={"/module": ""})

        @pytest.mark.zk_server(tree={"/test": ""})
        @pytest.mark.parametrize("turn", range(6))
        def test_alone(zk_server, turn):
            zk_server.advance(1)
            client = KazooClient(zk_server.address)
            client.start(120)
            client.create("/mine")
            assert sorted(client.get_children("/")) == ["mine", "test", "zookeeper"]
            client.stop()

        @pytest.mark.zk_server({"/a": ""})
        def test_misused(zk_server):
            pass
    """)
    result = pytester.runpytest_subprocess("-n2", "--strict-markers")
    result.assert_outcomes(passed=6, errors=1)
    result.stdout.fnmatch_lines(["*the zk_server marker takes only keywords*"])
