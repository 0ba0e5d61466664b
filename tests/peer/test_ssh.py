"""`via` through a real OpenSSH server, which the test starts on the loopback address."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pytest
from command import DEPUTY, report

from runtimes import ROOT

SERVER = ROOT / "build/openssh/usr/sbin/sshd"


@pytest.fixture
def ssh(tmp_path):
    """The command that runs another on that server."""
    if not SERVER.exists():
        pytest.skip(f"{SERVER} is absent")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    # The server gets accounts of its own, so that the system needs none for it.
    Path("passwd").write_text(
        f"tester:*:{os.geteuid()}:{os.getegid()}::{tmp_path}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
    )
    accounts = {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_PASSWD": f"{tmp_path}/passwd",
        "NSS_WRAPPER_GROUP": "/etc/group",
    }
    Path("server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
    )
    Path("known").write_text(f"[127.0.0.1]:{port} {Path('host.pub').read_text()}")
    Path("client").write_text(
        f"Host board\nUser tester\nHostName 127.0.0.1\nPort {port}\nIdentityFile {tmp_path}/user\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nUserKnownHostsFile {tmp_path}/known\nBatchMode yes\n"
    )
    with subprocess.Popen([SERVER, "-D", "-E", tmp_path / "log", "-f", tmp_path / "server"], env=accounts) as server:
        try:
            while "Server listening" not in (Path("log").read_text() if Path("log").exists() else ""):
                assert server.poll() is None, Path("log").read_text()
                time.sleep(0.05)
            yield f"ssh -F {tmp_path}/client board"
        finally:
            server.terminate()


def test_conform_passes_through_ssh(ssh):
    some = ("--exclude", "large", "--shard", "1/4")
    there, here = (report("conform", each, *some) for each in (f"cpu:via='{ssh} {DEPUTY} worker'", "cpu"))
    assert (there["passed"], there["failed"], there["crashed"]) == (here["passed"], 0, 0)
    assert "Accepted publickey" in Path("log").read_text()
