"""The bundled libraries find on the user's system what they found in the build environment."""

import http.server
import socketserver
import ssl
import subprocess
import sys
import threading

import pytest

from installation import BUILD_ENVIRONMENT, on

TABLE = "SELECT * FROM iceberg_scan('{}/v1.metadata.json')"
CLIENTS = {
    "rest": ["--catalog=https://{server}", "-c", "SHOW TABLES"],
    "s3": [
        *("--conf=s3.endpoint=https://{server}", "--conf=s3.region=us-east-1"),
        *(
            "--conf=s3.access-key-id=id",
            "--conf=s3.secret-access-key=secret",
            "--conf=s3.path-style-access=true",
        ),
        *("-c", TABLE.format("s3://lake/t")),
    ],
    "azure": [
        *("--conf=adls.blob-storage-authority={server}", "--conf=adls.anon=true"),
        *("-c", TABLE.format("abfss://lake@account.dfs.core.windows.net/t")),
    ],
    "gcs": [
        *("--conf=gcs.service.host=https://{server}", "--conf=gcs.no-auth=true"),
        *("-c", TABLE.format("gs://lake/t")),
    ],
    "postgresql": [
        *(
            "--catalog=postgresql://bergy@{server}/lake?sslrootcert=system&gssencmode=disable",
            "--warehouse=lake",
        ),
        *("-c", "SHOW TABLES"),
    ],
}
POSTGRES_SSL_REQUEST = bytes.fromhex("0000000804d2162f")


class Witness(socketserver.TCPServer):
    """Notes whether any client has trusted it enough to send a request."""

    def __init__(self, certificate, is_postgres):
        super().__init__(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate)
        self.is_postgres = is_postgres
        self.was_reached = self.was_trusted = False

    def finish_request(self, request, client_address):
        self.was_reached = True
        request.settimeout(10)
        if self.is_postgres and request.recv(8) == POSTGRES_SSL_REQUEST:
            request.sendall(b"S")
        with self.tls.wrap_socket(request, server_side=True) as secure:
            self.was_trusted |= bool(secure.recv(65536))
            secure.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    def handle_error(self, request, client_address):
        """A client that does not trust it breaks the handshake off."""


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Two for 127.0.0.1, each with its key."""
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=loopback -keyout - -out -"
    )
    command = [BUILD_ENVIRONMENT / "bin/openssl", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    files = [tmp_path_factory.mktemp("tls") / "loopback.pem" for _ in range(2)]
    for file in files:
        file.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return files


def trusts(package, client, servers, systems):
    with Witness(servers, client == "postgresql") as witness:
        threading.Thread(target=witness.serve_forever, args=[0.01]).start()
        try:
            flags = (flag.format(server=f"127.0.0.1:{witness.server_address[1]}") for flag in CLIENTS[client])
            # Not where Debian has them, which is libcurl's default in the package.
            result = package.attempt(
                "bergy", "sql", *flags, hiding=["/etc/ssl"], first=f"cp {systems} /etc/ssl/cert.pem"
            )
        finally:
            witness.shutdown()
    assert witness.was_reached, result.stderr
    return witness.was_trusted


@on("wheel", "archive")
@pytest.mark.parametrize("client", CLIENTS)
def test_trusts_the_systems_certificates(package, client, certificates):
    assert trusts(package, client, certificates[0], certificates[0])


@on("wheel")
@pytest.mark.parametrize("client", ["rest", "gcs", "postgresql"])
def test_trusts_no_others(package, client, certificates):
    assert not trusts(package, client, *certificates)


@on("wheel", "conda", "archive")
def test_time_zones_need_none_of_the_systems(package):
    script = """
        CREATE TABLE t (placed_at TIMESTAMPTZ) TBLPROPERTIES ('write.format.default' = 'orc');
        INSERT INTO t VALUES ('2026-07-01 12:00:00+00');
        SELECT placed_at AT TIME ZONE 'Europe/Berlin' AS berlin FROM t
    """
    result = package.run("bergy", "sql", "-c", script, "--format=csv", hiding=["/usr/share/zoneinfo"])
    assert result == "berlin\n2026-07-01 14:00:00\n"


@on("wheel", "conda", "archive")
def test_the_shell_knows_the_terminal(package):
    steps = ["bergy>", "SELECT 6 * 7;\n", "42", ""]
    shown = package.run(
        sys.executable, "terminal.py", *steps, "--", "bergy", "sql", variables={"TERM": "xterm"}
    )
    assert "termcap" not in shown
    assert "dumb terminal" not in shown
