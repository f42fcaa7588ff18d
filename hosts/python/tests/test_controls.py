from datetime import UTC, datetime, timedelta

import pytest
from conftest import PATIENCE, ask, next_state
from kazoo.client import KazooState
from kazoo.exceptions import ConnectionLoss, NodeExistsError

from paddock_zk import RefusedError, Request


def test_expire_session_ends_one_session(zk_server, connect):
    owner, other = connect(zk_server), connect(zk_server)
    session, _ = owner.client_id
    owner.create("/lock", ephemeral=True)
    lost = next_state(owner, KazooState.LOST)
    assert zk_server.expire_session(session) is True
    assert zk_server.expire_session(session) is False
    assert other.exists("/lock") is None
    lost()


def test_drop_connections_spares_sessions_and_other_clients(zk_server, connect):
    dropped, other = connect(zk_server), connect(zk_server)
    session, _ = dropped.client_id
    dropped.create("/lock", ephemeral=True)
    changes = []
    other.add_listener(changes.append)
    back = next_state(dropped)
    zk_server.drop_connections(session)
    back()
    assert other.exists("/lock").ephemeralOwner == session
    assert changes == []


def test_a_stall_holds_requests_back_until_it_ends(zk_server, connect):
    stalled, other = connect(zk_server), connect(zk_server)
    with zk_server.stall(stalled.client_id) as stall:
        created = stalled.create_async("/late")
        other.create("/early")
        assert other.exists("/late") is None
    assert created.get(timeout=PATIENCE) == "/late"
    zk_server.close()
    stall.resume()


@pytest.mark.zk_server(manual_clock=True)
def test_a_manual_clock_expires_only_the_sessions_that_cannot_ping(zk_server, connect):
    stalled, live = connect(zk_server, timeout=60), connect(zk_server)
    stalled.create("/stalled", ephemeral=True)
    live.create("/live", ephemeral=True)
    before = zk_server.now()
    assert abs(before - datetime.now(UTC)) < timedelta(hours=1)
    with zk_server.stall(stalled.client_id):
        zk_server.advance(59.9)
        assert live.exists("/stalled")
        zk_server.advance(0.2)
        assert not live.exists("/stalled")
    zk_server.advance(timedelta(days=30))
    assert live.exists("/live")
    assert zk_server.now() - before == timedelta(days=30, milliseconds=60_100)
    with pytest.raises(RefusedError, match="0 or more"):
        zk_server.advance(-1)


@pytest.mark.parametrize("end", ["stop", "crash"])
def test_restart_keeps_writes_and_sessions(zk_server, connect, end):
    client = connect(zk_server)
    client.create("/lock", b"mine", ephemeral=True)
    back = next_state(client)
    getattr(zk_server, end)()
    assert ask(zk_server, "ruok") == ""
    zk_server.restart()
    back()
    assert client.get("/lock")[0] == b"mine"


@pytest.mark.zk_server(settings={"forceSync": False})
def test_a_crash_loses_what_was_not_synced(zk_server, connect):
    connect(zk_server).create("/unsynced")
    assert "Node count: 6\n" in ask(zk_server, "srvr")
    zk_server.crash()
    zk_server.restart()
    assert "Node count: 5\n" in ask(zk_server, "srvr")


@pytest.mark.zk_server(tree={"/locks/held": ""})
def test_lose_next_reply_applies_the_write_and_tells_the_client_nothing(zk_server, connect):
    client = connect(zk_server)
    lost = zk_server.lose_next_reply("/locks/")
    client.create("/elsewhere")
    with pytest.raises(NodeExistsError):
        client.create("/locks/held")
    back = next_state(client)
    with pytest.raises(ConnectionLoss):
        client.create("/locks/mine")
    assert lost.result(PATIENCE).path == "/locks/mine"
    back()
    assert client.exists("/locks/mine")


def test_lose_next_reply_fails_at_close(zk_server):
    lost = zk_server.lose_next_reply("/lock")
    zk_server.lose_next_reply("/other").cancel()
    zk_server.close()
    with pytest.raises(RefusedError, match="closed before a write matched"):
        lost.result(0)


def test_a_callback_cannot_deadlock_the_server(zk_server, connect, caplog):
    zk_server.lose_next_reply().add_done_callback(lambda _: zk_server.stop())
    with pytest.raises(ConnectionLoss):
        connect(zk_server).create("/a")
    assert ask(zk_server, "ruok") == "imok"
    assert "runs on the server's thread" in caplog.text


def test_requests_records_what_arrived(zk_server, connect):
    client = connect(zk_server)
    session, _ = client.client_id
    client.create("/é", b"\xff", ephemeral=True)
    transaction = client.transaction()
    transaction.check("/é", 7)
    transaction.commit()
    assert zk_server.requests() == [
        Request(session, "create", "/é", b"\xff", ephemeral=True, sequential=False),
        Request(session, "multi", items=(Request(session, "check", "/é", version=7),)),
    ]
    zk_server.clear_requests()
    assert zk_server.requests() == []


@pytest.mark.parametrize(
    ("control", "argument", "error", "message"),
    [
        ("stall", 7, RefusedError, "never had the session 0x7"),
        ("drop_connections", 2**63, RefusedError, "never had the session 0x8000000000000000"),
        ("expire_session", None, TypeError, "while its client is connected"),
        ("expire_session", 2**64, ValueError, "64 bits"),
        ("lose_next_reply", "lock", RefusedError, "starts with a slash"),
        ("lose_next_reply", 7, TypeError, "takes a path"),
        ("advance", 1, RefusedError, "manual_clock=True"),
    ],
)
def test_a_misused_control_raises_and_the_server_goes_on(zk_server, control, argument, error, message):
    with pytest.raises(error, match=message):
        getattr(zk_server, control)(argument)
    assert ask(zk_server, "ruok") == "imok"
