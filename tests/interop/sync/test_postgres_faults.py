"""A seeded workload, while the sync is killed and the server restarted. BERGY_SEEDS=1-20 runs more seeds."""

import contextlib
import os
import random
import threading
import time
from collections import Counter

import psycopg2
import pytest

from sync.postgres_source import wait_until

FIRST_SEED, LAST_SEED = map(int, os.environ.get("BERGY_SEEDS", "1-2").split("-"))
ACCOUNTS = 200


def large(seed):
    return f"(SELECT string_agg(md5(n || '-{seed}'), '') FROM generate_series(1, 100) n)"


class Workload(threading.Thread):
    """Each transaction keeps the balances' sum at 0, and each balance the sum of its owner's entries."""

    def __init__(self, shop, seed, alters):
        super().__init__()
        self.shop = shop
        self.random = random.Random(seed)
        self.alters = alters
        self.is_wanted = True
        self.failure = None
        self.commits = 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.is_wanted = False
        self.join()
        assert self.failure is None

    def run(self):
        while self.is_wanted:
            try:
                with contextlib.closing(psycopg2.connect(self.shop.url)) as connection:
                    while self.is_wanted:
                        with connection, connection.cursor() as cursor:
                            self.transact(cursor)
                        self.commits += 1
                        time.sleep(0.01)
            except (psycopg2.OperationalError, psycopg2.InterfaceError):
                time.sleep(0.05)
            except psycopg2.Error as error:
                if error.pgcode is not None:
                    self.failure = error
                    return

    def transact(self, cursor):
        draw = self.random.randrange
        payer, payee = self.random.sample(range(ACCOUNTS), 2)
        amount = draw(1, 100)
        self.post(cursor, payer, -amount)
        statements = [
            f"UPDATE accounts SET id = nextval('ids') WHERE owner = {payer}",
            f"UPDATE accounts SET terms = {large(draw(10**6))} WHERE owner = {payee}",
            f"INSERT INTO notes (id, n) VALUES ({draw(300)}, 0) ON CONFLICT (id) DO UPDATE SET n = notes.n + 1",
            f"DELETE FROM notes WHERE id % 50 = {draw(50)}",
            f"SAVEPOINT s; DELETE FROM entries WHERE owner = {payer}; ROLLBACK TO s",
        ]
        cursor.execute("TRUNCATE notes" if draw(150) == 0 else self.random.choice(statements))
        if self.alters and draw(25) == 0:
            self.alter(cursor, self.random.choice(["accounts", "notes"]))
        self.post(cursor, payee, amount)

    @staticmethod
    def post(cursor, owner, amount):
        cursor.execute(f"UPDATE accounts SET balance = balance + {amount} WHERE owner = {owner}")
        cursor.execute(f"INSERT INTO entries VALUES ({owner}, {amount})")

    def alter(self, cursor, table):
        cursor.execute(
            f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attname ~ '^x_'"
        )
        extras = sorted(name for (name,) in cursor)
        new = f"x_{self.random.randrange(10**9)}"
        alter = f"ALTER TABLE {table}"
        choices = [f"{alter} ADD {new} int; UPDATE {table} SET {new} = id WHERE id % 3 = 0"] * 2
        choices.append(f"{alter} ADD {new} int DEFAULT 7")
        if extras:
            old = self.random.choice(extras)
            choices += [f"{alter} DROP {old}", f"{alter} RENAME {old} TO {new}"] * 2
            choices += [f"{alter} ALTER {old} TYPE bigint USING {old} + 1", f"UPDATE {table} SET {old} = -id"]
        cursor.execute(self.random.choice(choices))


def create_bank(shop):
    shop.sql(
        "CREATE SEQUENCE ids START 1000",
        "CREATE TABLE accounts (id int PRIMARY KEY, owner int UNIQUE, balance bigint, terms text)",
        "CREATE TABLE entries (owner int, amount int); ALTER TABLE entries REPLICA IDENTITY FULL",
        "CREATE TABLE notes (id int PRIMARY KEY, n int)",
        f"INSERT INTO accounts SELECT n, n, 0, CASE WHEN n % 4 = 0 THEN {large(0)} END FROM generate_series(0, {ACCOUNTS - 1}) n",
    )


def column(table, *names, snapshot_id=None):
    rows = table.scan(selected_fields=names, snapshot_id=snapshot_id).to_arrow()
    return list(zip(*(rows[name].to_pylist() for name in names), strict=True))


def assert_tables_agree(shop):
    if not (shop.has_table("accounts") and shop.has_table("entries")):
        return
    sums = Counter()
    for owner, amount in column(shop.table("entries"), "owner", "amount"):
        sums[owner] += amount
    balances = column(shop.table("accounts"), "owner", "balance")
    assert {owner: total for owner, total in sums.items() if total} == {
        owner: total for owner, total in balances if total
    }


def assert_snapshots_are_whole(shop):
    accounts, entries = shop.table("accounts"), shop.table("entries")
    assert len(accounts.history()) > 3
    for entry in accounts.history():
        rows = column(accounts, "owner", "balance", snapshot_id=entry.snapshot_id)
        assert sorted(owner for owner, _ in rows) in ([], list(range(ACCOUNTS)))
        assert sum(balance for _, balance in rows) == 0
    for entry in entries.history():
        assert sum(amount for (amount,) in column(entries, "amount", snapshot_id=entry.snapshot_id)) == 0


# A schema change often has a table copied again, which would mend what the log got wrong.
@pytest.mark.parametrize("alters", [True, False])
@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_tables_end_equal_under_kills_restarts_and_schema_changes(shop, seed, alters):
    chance = random.Random(seed)
    create_bank(shop)
    with Workload(shop, seed, alters) as workload:
        for turn in range(12):
            with shop.running("--commit-every", "200ms", "--commit-size", chance.choice(["16KB", "64MB"])):
                time.sleep(chance.uniform(0.05, 1.2))
                if turn % 4 == 3:
                    shop.server.stop(crash=chance.random() < 0.5)
                    shop.server.start()
                    time.sleep(chance.uniform(0.5, 1.5))
            assert_tables_agree(shop)
    assert workload.commits > 100
    shop.sync()
    shop.assert_equal("accounts", "entries", "notes")
    assert_snapshots_are_whole(shop)
    assert shop.run("--verify").count(" equals ") == 3


def test_verify_is_of_one_moment_while_the_source_is_written(shop):
    create_bank(shop)
    with Workload(shop, 1, alters=False) as workload:
        shop.sync()
        for _ in range(3):
            wait_until(lambda seen=workload.commits: workload.commits > seen + 10)
            assert shop.run("--verify", "--tables", "accounts,entries").count(" equals ") == 2


def test_a_copy_resumes_although_rows_have_moved(shop):
    def has_more_snapshots(count):
        return shop.has_table("t") and len(shop.table("t").snapshots()) > count

    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, body text) WITH (autovacuum_enabled = off)",
        f"INSERT INTO t SELECT n, 0, CASE WHEN n % 1000 < 3 THEN {large(0)} END FROM generate_series(1, 100000) n",
    )
    for turn in (1, 2):
        seen = len(shop.table("t").snapshots()) if turn > 1 else 0
        with shop.running("--commit-size", "16KB"):
            wait_until(lambda seen=seen: has_more_snapshots(seen + 3))
        assert shop.rows("t") == []
        # Rows leave pages that are copied, and others move into the room.
        shop.sql(
            f"DELETE FROM t WHERE id % 7 = {turn} OR id BETWEEN {turn}00 AND {turn}99",
            "VACUUM t",
            "UPDATE t SET v = v + 1 WHERE id % 100 = 0",
            f"UPDATE t SET id = -id WHERE id % 1000 = {turn}",
            f"UPDATE t SET id = -id WHERE id % 2000 = -{turn}",
            f"INSERT INTO t VALUES ({turn}50, -1)",
        )
    assert "Resuming" in shop.output()
    output = shop.sync("--commit-size", "1MB")
    assert "Resuming" in output
    assert "Copying" not in output
    shop.assert_equal("t")
