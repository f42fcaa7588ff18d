import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_conformance_scripts():
    bridge = f"{sys.executable} {Path(__file__).with_name('bridge.py')}"
    command = ["go", "test", "./conformance", "-count=1", "-v", "-run", "^TestPipe$", "-pipe", bridge]
    played = subprocess.run(command, cwd=os.environ["PADDOCK_CHECKOUT"], capture_output=True, text=True)
    assert "--- PASS: TestPipe (" in played.stdout, played.stdout + played.stderr
    assert played.returncode == 0


def test_kazoos_own_suite(zk_server):
    suite = Path(os.environ.get("PADDOCK_SHARED", ""), "clients/kazoo-suite")
    missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    if not suite.exists():
        missing("needs clients/kazoo-suite in the folder $PADDOCK_SHARED")
    output = subprocess.run([suite, zk_server.address], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    if "kazoo-suite: MISSING: " in output:
        missing(output)
    assert "kazoo-suite: 227 passed, 0 failed" in output, output
