"""A real server on loopback, started with the product's own command."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "ice_core.cli"]
# An install has its bytecode, without which every start would compile the libraries again.
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Server:
    address: str
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])

    def peak_gigabytes(self) -> float:
        """The most memory that it has held. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9

    def wait_for(self, words: str) -> None:
        while words not in self.log.read_text() and self.process.poll() is None:
            time.sleep(0.2)

    def tracebacks(self) -> int:
        return self.log.read_text().count("Traceback")


@contextmanager
def server(*arguments: str, port: int = 0, **variables: str) -> Iterator[Server]:
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    command, address = [*COMMAND, *arguments, "--port", str(port), "--no-browser"], f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder, (path := Path(folder, "log")).open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | variables, stdout=log, stderr=log)
        try:
            while process.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"{address}/_stcore/health"):
                    break
                time.sleep(0.05)
            if process.poll() is not None:
                raise RuntimeError(f"The server did not start: {path.read_text()}")
            yield Server(address, process, path)
        finally:
            process.kill()
            process.wait()
            if "Traceback" in (output := path.read_text()):
                print(output, file=sys.stderr)
