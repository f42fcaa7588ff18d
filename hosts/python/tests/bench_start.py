"""How long start takes, with the compiled code in the cache. `make bench-start` runs this."""

import statistics
import subprocess
import sys
import time

from conftest import ask

import paddock_zk

FIRST_START = """
import time, paddock_zk
began = time.perf_counter()
paddock_zk.start()
print(time.perf_counter() - began)
"""


def show(name, seconds):
    print(f"\nPython, {name}: median {statistics.median(seconds) * 1000:.1f} ms, slowest {max(seconds) * 1000:.1f} ms")


def test_first_start_of_a_process():
    show("first start of a process", [float(subprocess.check_output([sys.executable, "-c", FIRST_START])) for _ in range(5)])


def test_later_starts():
    seconds = []
    for _ in range(31):
        began = time.perf_counter()
        with paddock_zk.start() as server:
            seconds.append(time.perf_counter() - began)
            assert ask(server, "ruok") == "imok"
    show("later starts", seconds[1:])
