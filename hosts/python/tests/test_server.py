import asyncio
import logging
import os
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import aiozk
import pytest
from conftest import PATIENCE, ask, dial

import paddock_zk
from paddock_zk import RefusedError, ServerFailedError


def held():
    """The threads and sockets of this process."""
    links = [Path("/proc/self/fd", fd).resolve().name for fd in os.listdir("/proc/self/fd")]  # noqa: PTH208
    return set(threading.enumerate()), {link for link in links if link.startswith("socket:")}


def test_the_package_is_installed_and_typed():
    assert Path(paddock_zk.__file__).is_relative_to(sys.prefix)
    assert resources.files(paddock_zk).joinpath("py.typed").is_file()


@pytest.mark.zk_server(tree={"/config/text": "é", "/config/bytes": b"\xff"}, record_requests=False)
def test_a_tree(zk_server, connect):
    client = connect(zk_server)
    assert [client.get(f"/config/{name}")[0] for name in ("text", "bytes")] == ["é".encode(), b"\xff"]
    assert zk_server.requests() == []


@pytest.mark.zk_server(tree={"/mode": "fast"})
def test_an_asyncio_client(zk_server):
    async def read():
        client = aiozk.ZKClient(zk_server.address)
        await client.start()
        try:
            return await client.get_data("/mode"), zk_server.requests()[-1].op
        finally:
            await client.close()

    assert asyncio.run(read()) == (b"fast", "getData")


@pytest.mark.zk_server(tree={"/big": bytes(1_000_000)})
def test_more_replies_than_the_sockets_hold(zk_server, connect):
    client = connect(zk_server)
    replies = [client.get_async("/big") for _ in range(40)]
    assert {len(reply.get(timeout=PATIENCE)[0]) for reply in replies} == {1_000_000}


@pytest.mark.zk_server(tree={"/kept": "yes"})
def test_a_copy_of_a_directory_or_of_files(zk_server, connect, tmp_path):
    files = zk_server.files()
    for name, data in files.items():
        folder = tmp_path / name.partition(".")[0] / "version-2"  # the logs apart from the snapshots
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    for options in ({"files": files}, {"seed_data_dir": list(tmp_path.iterdir())}):
        with paddock_zk.start(**options) as server:
            client = connect(server)
            assert client.get("/kept")[0] == b"yes"
            client.delete("/kept")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*/*/*")} == files


def test_a_copy_of_zookeepers_directory(tmp_path):
    with tarfile.open(Path(os.environ["PADDOCK_CHECKOUT"], "conformance/testdata/standalone.tar.gz")) as archive:
        archive.extractall(tmp_path)
    with paddock_zk.start(seed_data_dir=str(tmp_path), manual_clock=True) as server:
        assert "Zxid: 0x227\n" in ask(server, "srvr")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"settings": {"tikTime": 1}}, RefusedError, "tikTime"),
        ({"tree": {"relative": ""}}, RefusedError, "relative"),
        ({"tree": {"/number": 1}}, TypeError, "cannot seed '/number'"),
        ({"files": {"snapshot.1": b"junk"}}, RefusedError, "snapshot"),
        ({"seed_data_dir": "missing"}, RefusedError, "'missing' has no version-2 folder"),
    ],
)
def test_a_refused_start_leaves_nothing(options, error, message):
    threads, sockets = held()
    with pytest.raises(error, match=message):
        paddock_zk.start(**options)
    assert held()[0] <= threads
    assert held()[1] <= sockets


def test_a_port_that_is_taken(zk_server):
    with pytest.raises(OSError, match="stop what holds the address"):
        paddock_zk.start(port=zk_server.port)


def test_close_leaves_no_thread_or_socket():
    threads, sockets = held()
    with paddock_zk.start() as server:
        idle = dial(server)
        assert ask(server, "ruok") == "imok"
        assert held()[0] - threads
        assert held()[1] - sockets
    with idle:
        assert idle.recv(1) == b""
    assert held()[0] <= threads
    assert held()[1] <= sockets
    server.close()
    with pytest.raises(RefusedError, match="is closed"):
        server.restart()


def test_controls_may_overlap_with_each_other_and_with_close(zk_server):
    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(control) for control in [zk_server.restart] * 8 + [zk_server.close] * 2 + [zk_server.restart] * 8]
    assert {type(result.exception()) for result in results} == {type(None), RefusedError}


def test_a_trap_is_an_exception(caplog):
    server = paddock_zk.start()
    lost = server.lose_next_reply()
    with dial(server) as idle:
        assert ask(server, "ruok") == "imok"
        server._loop._instance._store.set_limits(memory_size=1)  # the memory cannot grow
        with pytest.raises(ServerFailedError, match=r"trapped.*out of memory"):
            server.lose_next_reply("/" + "a" * (64 << 20))
        assert idle.recv(1) == b""
    assert isinstance(lost.exception(0), ServerFailedError)
    assert ask(server, "ruok") == ""
    for control in (server.restart, server.close):
        with pytest.raises(ServerFailedError, match="trapped"):
            control()
    assert "the server has stopped" in caplog.text


def test_the_log(connect, caplog):
    with paddock_zk.start(tree={"/a": ""}, settings={"maxSessionTimeout": 100_000}, logger=logging.getLogger("mine")) as server:
        assert caplog.records == []
        connect(server, timeout=200)
    [entry] = [entry for entry in caplog.records if entry.name == "mine"]
    assert entry.levelno == logging.WARNING
    assert "askedMs=200000 grantedMs=100000" in entry.message


def test_a_server_that_is_never_closed_lets_python_exit():
    subprocess.run([sys.executable, "-c", "import paddock_zk; paddock_zk.start()"], check=True, timeout=PATIENCE)
