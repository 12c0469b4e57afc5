"""A PostgreSQL server that tests may restart, and a database of it with the warehouse that it is synced to."""

import contextlib
import os
import signal
import subprocess
import time
from collections import Counter

import psycopg2

from peers.bergy import Bergy
from peers.python import PyIceberg
from peers.services import POSTGRES_PASSWORD, free_port, installed
from sync.synced_source import SyncedSource

# PostgreSQL will not run as root, so root gets another name in a user namespace.
NOT_AS_ROOT = ["unshare", "--user", "--map-user=65534"] if os.geteuid() == 0 else []


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class PostgresServer:
    def __init__(self, home):
        self.home = home
        self.port = free_port()
        self._process = None
        (home / "password").write_text(POSTGRES_PASSWORD)
        options = ["--username=bergy", "--pwfile=password", "--auth=password", "-EUTF8", "--no-sync", "data"]
        subprocess.run(
            [*NOT_AS_ROOT, installed("bin", "initdb"), *options],
            cwd=home,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def url(self, database="postgres", user="bergy"):
        return f"postgresql://{user}:{POSTGRES_PASSWORD}@127.0.0.1:{self.port}/{database}"

    def start(self, wal_level="logical"):
        options = [
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-F",
            f"--wal_level={wal_level}",
        ]
        with (self.home / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [*NOT_AS_ROOT, installed("bin", "postgres"), *options], cwd=self.home, stdout=log, stderr=log
            )
        wait_until(self._is_ready)

    def stop(self, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(60)

    def sql(self, *statements, database="postgres"):
        """Runs each as a transaction, and gives the rows of the last."""
        with contextlib.closing(psycopg2.connect(self.url(database), client_encoding="utf8")) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _is_ready(self):
        with contextlib.suppress(psycopg2.OperationalError):
            return self.sql("SELECT 1")
        assert self._process.poll() is None, (self.home / "log").read_text()[-2000:]
        return False


def as_multiset(rows):
    return Counter(repr(sorted(row.items())) for row in rows)


class Shop(SyncedSource):
    """A database, which is synced to the namespace `shop`."""

    def __init__(self, server, database, home):
        self.server = server
        self.database = database
        self.home = home
        self.url = server.url(database)
        self.bergy = Bergy("--warehouse", home / "warehouse")
        self.bergy.sql("CREATE NAMESPACE shop")
        self._pyiceberg = PyIceberg(home / "warehouse")

    def sql(self, *statements):
        return self.server.sql(*statements, database=self.database)

    def command(self, *flags):
        return self.bergy.command("sync", self.url, "--to", "shop", *flags)

    def run(self, *flags, fails=False):
        """Gives all that it printed."""
        done = subprocess.run(
            self.command(*flags),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == int(fails), done.stdout
        assert POSTGRES_PASSWORD not in done.stdout
        return done.stdout

    def sync(self, *flags):
        return self.run("--once", *flags)

    def follow(self, *flags):
        """Syncs from the log alone."""
        output = self.sync(*flags)
        assert "Copying" not in output

    def refusal(self, *flags):
        return self.run("--once", *flags, fails=True)

    def has_table(self, name):
        return self._pyiceberg.catalog.table_exists(("shop", name))

    def table(self, name):
        return self._pyiceberg.catalog.load_table(("shop", name))

    def rows(self, name, snapshot_id=None):
        """As PyIceberg reads them."""
        return self.table(name).scan(snapshot_id=snapshot_id).to_arrow().to_pylist()

    def source_rows(self, name):
        with contextlib.closing(psycopg2.connect(self.url, client_encoding="utf8")) as connection:
            cursor = connection.cursor()
            cursor.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
            names = [column.name for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    def is_equal(self, name):
        return self.has_table(name) and as_multiset(self.rows(name)) == as_multiset(self.source_rows(name))

    def assert_equal(self, *names):
        for name in names:
            stored, source = as_multiset(self.rows(name)), as_multiset(self.source_rows(name))
            extra, missing = ([row[:300] for row in rows][:5] for rows in (stored - source, source - stored))
            assert (name, extra, missing) == (name, [], [])

    def has_confirmed(self, lsn):
        return self.sql(
            f"SELECT 1 FROM pg_replication_slots WHERE NOT temporary AND confirmed_flush_lsn >= '{lsn}'"
        )

    def slot(self):
        ((name,),) = self.sql(
            "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() AND NOT temporary"
        )
        return name
