"""A PostgreSQL database with a table of orders, which the benchmarks of the sync copy and follow."""

import functools
import subprocess
from pathlib import Path

from bench.lab import Lab
from peers.bergy import Bergy
from peers.services import Command, installed

# Every column counts, and so does the row that a value is in.
_TOTALS = """SELECT count(*), sum(id), sum(id % 1000 * customer), sum(id % 1000 * total),
    sum(id % 1000 * length(status || note)), sum(extract(microsecond FROM placed_at)::bigint) FROM {}"""


def new_orders(first: str, count: int, placed_at: str) -> str:
    return f"""INSERT INTO orders SELECT n, abs(hashint8(n) % 500000),
        (ARRAY['new', 'paid', 'paid', 'sent', 'sent', 'sent'])[1 + abs(hashint8(n + 1) % 6)],
        abs(hashint8(n + 2) % 50000) / 100.0, {placed_at}, 'Leave it at door ' || abs(hashint8(n + 3) % 100000)
        FROM generate_series(({first})::bigint, {first} + {count - 1}) n"""


def changed_orders(ids: str) -> str:
    return f"UPDATE orders SET status = 'returned', total = total + 1 WHERE id = ANY (ARRAY({ids}))"


@functools.cache
def _server(lab: Lab) -> str:
    """Its settings only shorten the making of the rows and of their changes."""
    settings = ("--fsync=off", "--max_wal_size=16GB", "--checkpoint_timeout=1h", "--shared_buffers=2GB")
    return lab.services.start_postgres("source", *settings)


class OrdersSource:
    """The orders' ids count from 0."""

    def __init__(self, lab: Lab, database: str, rows: int) -> None:
        self.rows = rows
        self.url = f"{_server(lab)}/postgres"
        self.sql(f"CREATE DATABASE {database}")
        self.url = f"{_server(lab)}/{database}"
        self.sql(
            "CREATE TABLE orders (id bigint, customer bigint, status text, total numeric(12, 2), "
            "placed_at timestamptz, note text)",
            new_orders("0", rows, "timestamptz '2026-01-01 00:00:00+00' + n * interval '1.000003 s'"),
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
            "VACUUM (ANALYZE) orders",
        )

    def psql(self, *statements: str) -> Command:
        commands = (f"--command={statement}" for statement in statements)
        return [installed("bin", "psql"), "-XqAt", "-F,", "--set=ON_ERROR_STOP=1", *commands, self.url]

    def sql(self, *statements: str) -> str:
        return subprocess.check_output(self.psql(*statements), text=True).strip()

    def totals(self) -> str:
        return self.sql(_TOTALS.format("orders"))

    def slot(self) -> str:
        """That of the sync, whose publication has the same name."""
        return self.sql("SELECT pubname FROM pg_publication")

    def sync(self, warehouse: Path, *flags: str) -> Command:
        return Bergy("--warehouse", warehouse).command("sync", self.url, "--to=shop", *flags)


def synced_totals(warehouse: Path) -> str:
    query = _TOTALS.format("shop.orders")
    return Bergy("--warehouse", warehouse).run("sql", "--format=csv", "-c", query).splitlines()[-1]
