"""Real servers on loopback, each started when it is first needed."""

import base64
import contextlib
import functools
import hashlib
import hmac
import os
import socket
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from email.utils import formatdate
from pathlib import Path
from signal import SIGINT, SIGTERM
from typing import Any

import boto3
import pyspark
import requests

from peers.spark import iceberg_jars

BUCKET = "lake"
S3_KEY_ID = "bergy-test"
S3_SECRET = "not-a-real-secret"
AZURE_ACCOUNT = "bergytest"
AZURE_KEY = base64.b64encode(b"not-a-real-key").decode()
POSTGRES_PASSWORD = "not-a-real-password"
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

Command = Sequence[str | Path]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def installed(*parts: str) -> Path:
    return Path(os.environ["BERGY_SERVICES"], *parts)


def jdk(tool: str) -> Path:
    return Path(os.environ["JAVA_HOME"], "bin", tool)


def class_path(entries: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, entries))


def rest_jars() -> list[Path]:
    drivers = [jar for jar in iceberg_jars() if "spark" not in jar.name]
    return [*sorted(installed("jars").glob("*.jar")), *drivers]


class Services:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._running = contextlib.ExitStack()
        self._databases = 0

    def keep(self, running: contextlib.AbstractContextManager[object]) -> None:
        """Enters it, and leaves it when the services stop."""
        self._running.enter_context(running)

    def close(self) -> None:
        self._running.close()

    def start(
        self, command: Command, port: int, variables: Mapping[str, str] | None = None, stop: int = SIGTERM
    ) -> subprocess.Popen[bytes]:
        """Returns once the port takes connections."""
        log = self.home / f"{port}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, cwd=self.home, env={**os.environ, **(variables or {})}, stdout=output, stderr=output
            )
        self._running.callback(_stop, process, stop)
        deadline = time.monotonic() + 180
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return process
            time.sleep(0.002)
        raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")

    @functools.cached_property
    def s3(self) -> dict[str, str]:
        """MinIO's properties."""
        port = free_port()
        variables = {
            "MINIO_ROOT_USER": S3_KEY_ID,
            "MINIO_ROOT_PASSWORD": S3_SECRET,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        command: Command = [
            installed("bin", "minio"),
            "server",
            "--certs-dir=certs",
            f"--address=127.0.0.1:{port}",
            "minio",
        ]
        self.start(command, port, variables)
        endpoint = f"http://127.0.0.1:{port}"
        _aws_client("s3", endpoint).create_bucket(Bucket=BUCKET)
        return {
            "s3.endpoint": endpoint,
            "s3.access-key-id": S3_KEY_ID,
            "s3.secret-access-key": S3_SECRET,
            "s3.path-style-access": "true",
            "client.region": "us-east-1",
        }

    def aws(self, service: str) -> Any:
        """A boto3 client of MinIO, or of moto for Glue and KMS."""
        return _aws_client(
            service, self.glue["glue.endpoint"] if service in ("glue", "kms") else self.s3["s3.endpoint"]
        )

    @functools.cached_property
    def kms(self) -> dict[str, str]:
        """The moto that has Glue."""
        settings = {key.replace("glue.", "kms."): value for key, value in self.glue.items() if key != "type"}
        return settings | {"encryption.kms-type": "aws"}

    @functools.cached_property
    def glue(self) -> dict[str, str]:
        port = free_port()
        self.start(
            [installed("bin", "python"), Path(__file__).with_name("servers") / "glue.py", str(port)], port
        )
        return {
            "type": "glue",
            "glue.endpoint": f"http://127.0.0.1:{port}",
            "glue.region": "us-east-1",
            "glue.access-key-id": S3_KEY_ID,
            "glue.secret-access-key": S3_SECRET,
        }

    @functools.cached_property
    def azure(self) -> dict[str, str]:
        port = free_port()
        command: Command = [
            installed("bin", "node"),
            installed("npm", "node_modules", ".bin", "azurite-blob"),
            *f"--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --silent".split(),
            *("--skipApiVersionCheck", "--disableTelemetry"),
        ]
        self.start(command, port, {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"})
        _create_azure_container(port)
        return {
            "adls.account-name": AZURE_ACCOUNT,
            "adls.account-key": AZURE_KEY,
            "adls.blob-storage-authority": f"127.0.0.1:{port}",
            "adls.dfs-storage-authority": f"127.0.0.1:{port}",
            "adls.blob-storage-scheme": "http",
            "adls.dfs-storage-scheme": "http",
        }

    @functools.cached_property
    def gcs(self) -> dict[str, str]:
        port = free_port()
        arguments = f"start --host=127.0.0.1 --port={port} --in-memory --default-bucket={BUCKET}".split()
        self.start(
            [installed("bin", "python"), Path(__file__).with_name("servers") / "gcs.py", *arguments], port
        )
        return {
            "gcs.service.host": f"http://127.0.0.1:{port}",
            "gcs.oauth2.token": "not-a-real-token",
            "gcs.oauth2.token-expires-at": str(int(time.time() + 86400) * 1000),
        }

    def start_postgres(self, folder: str, *settings: str) -> str:
        """Gives its URL, without a database."""
        port = free_port()
        # PostgreSQL will not run as root, so root gets another name in a user namespace.
        user = ["unshare", "--user", "--map-user=65534"] if os.geteuid() == 0 else []
        (self.home / "password").write_text(POSTGRES_PASSWORD)
        options = [
            "--username=bergy",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ]
        initialise: Command = [*user, installed("bin", "initdb"), *options, folder]
        subprocess.run(initialise, cwd=self.home, check=True, stdout=subprocess.DEVNULL)
        self.start(
            [
                *user,
                installed("bin", "postgres"),
                "-D",
                folder,
                "-h",
                "127.0.0.1",
                "-p",
                str(port),
                "-k",
                "",
                "--wal_level=logical",
                *settings,
            ],
            port,
            stop=SIGINT,
        )
        while subprocess.run(
            [installed("bin", "pg_isready"), "-qh", "127.0.0.1", "-p", str(port)], check=False
        ).returncode:
            time.sleep(0.05)
        return f"postgresql://bergy:{POSTGRES_PASSWORD}@127.0.0.1:{port}"

    @functools.cached_property
    def _postgres(self) -> str:
        return self.start_postgres("postgres")

    def new_postgres_database(self) -> str:
        server = self._postgres
        self._databases += 1
        name = f"catalog{self._databases}"
        subprocess.run(
            [installed("bin", "psql"), "-qc", f"CREATE DATABASE {name}", f"{server}/postgres"], check=True
        )
        return f"{server}/{name}"

    @functools.cached_property
    def hive(self) -> str:
        port = free_port()
        jars = sorted(Path(pyspark.__file__).parent.glob("jars/*.jar"))
        self.start([*self.java("HiveServer", jars, QUICK_JVM), str(port), self.home / "hive"], port)
        return f"thrift://127.0.0.1:{port}"

    def java_rest_command(
        self, port: int, properties: Mapping[str, str], options: Sequence[str] = QUICK_JVM
    ) -> Command:
        pairs = (f"{key}={value}" for key, value in properties.items())
        return [*self.java("RestServer", rest_jars(), options), str(port), *pairs]

    @functools.cached_property
    def java_rest(self) -> str:
        """Java's REST catalog, with its warehouse in MinIO."""
        port = free_port()
        properties = self.s3 | {
            "uri": f"jdbc:sqlite:{self.home}/rest.db?busy_timeout=30000",
            "warehouse": f"s3://{BUCKET}/rest",
            "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        }
        self.start(self.java_rest_command(port, properties), port)
        return f"http://127.0.0.1:{port}"

    def java(self, main: str, jars: Sequence[Path], options: Sequence[str]) -> Command:
        """The command that runs a program of `servers/`."""
        classes = self.home / main
        if not classes.exists():
            source = Path(__file__).with_name("servers") / f"{main}.java"
            subprocess.run(
                [jdk("javac"), "-proc:none", "-nowarn", "-cp", class_path(jars), "-d", classes, source],
                check=True,
            )
        return [jdk("java"), *options, "-cp", class_path([classes, *jars]), main]


def jdbc_properties(postgres_uri: str) -> dict[str, str]:
    return {
        "uri": f"jdbc:postgresql://{postgres_uri.split('@')[1]}",
        "jdbc.user": "bergy",
        "jdbc.password": POSTGRES_PASSWORD,
    }


def _stop(process: subprocess.Popen[bytes], signal: int) -> None:
    process.send_signal(signal)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _aws_client(service: str, endpoint: str) -> Any:
    return boto3.client(
        service,
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id=S3_KEY_ID,
        aws_secret_access_key=S3_SECRET,
    )


def _create_azure_container(port: int) -> None:
    headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
    path = f"/{AZURE_ACCOUNT}/{BUCKET}"
    lines = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
    text = "\n".join([*lines, f"/{AZURE_ACCOUNT}{path}", "restype:container"])
    signature = base64.b64encode(hmac.digest(base64.b64decode(AZURE_KEY), text.encode(), hashlib.sha256))
    headers["Authorization"] = f"SharedKey {AZURE_ACCOUNT}:{signature.decode()}"
    requests.put(f"http://127.0.0.1:{port}{path}?restype=container", headers=headers).raise_for_status()
