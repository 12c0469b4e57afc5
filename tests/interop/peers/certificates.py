"""Keys for TLS on loopback."""

import subprocess
from pathlib import Path

from peers.services import installed


def self_signed(folder: Path) -> Path:
    """One PEM file with a certificate for 127.0.0.1 and its key."""
    file = folder / "loopback.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    command = [str(installed("bin", "openssl")), *options.split(), "-keyout", "-", "-out", "-"]
    file.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return file
