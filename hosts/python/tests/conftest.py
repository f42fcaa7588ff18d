import socket
import threading

import pytest
from kazoo.client import KazooClient, KazooState
from kazoo.retry import KazooRetry

pytest_plugins = ["pytester"]

PATIENCE = 120  # seconds; it only turns a hang into a failure


@pytest.fixture
def connect():
    """Gives connected clients, which reconnect at once and repeat no request."""
    clients = []

    def connect(server, timeout=PATIENCE):
        client = KazooClient(server.address, timeout=timeout, connection_retry=KazooRetry(-1, delay=0.01, max_delay=0.05))
        clients.append(client)
        client.start(PATIENCE)
        return client

    yield connect
    for client in clients:
        client.stop()
        client.close()


def next_state(client, wanted=KazooState.CONNECTED):
    """Returns a function that waits until the client next enters that state."""
    entered = threading.Event()
    client.add_listener(lambda state: entered.set() if state == wanted else None)

    def wait():
        assert entered.wait(PATIENCE)

    return wait


def dial(server):
    return socket.create_connection(("127.0.0.1", server.port), PATIENCE)


def ask(server, word):
    """Sends a four-letter word and closes its own half, as nc does. A server that is down answers nothing."""
    try:
        with dial(server) as sock, sock.makefile() as answer:
            sock.sendall(word.encode())
            sock.shutdown(socket.SHUT_WR)
            return answer.read()
    except (ConnectionRefusedError, TimeoutError):
        raise
    except OSError:
        return ""
