"""Commits to a Hive metastore whose lock expires, or is held by another writer."""

import pytest
from hive_metastore.ttypes import (
    LockComponent,
    LockLevel,
    LockRequest,
    LockType,
    ShowLocksRequest,
    UnlockRequest,
)
from pyiceberg.catalog import load_catalog

from lakes import catalog, failure_of, ids, through_proxy
from peers.bergy import Bergy
from peers.proxy import Fault


class Metastore:
    """With the table `t`, which has the id 0."""

    def __init__(self, services, namespace):
        self.properties = catalog(services, "hive", namespace)
        self.bergy = Bergy.configured(self.properties)
        self.namespace = namespace
        self.table = f"{namespace}.t"
        self.bergy.sql(f"CREATE NAMESPACE {namespace}", f"CREATE TABLE {self.table} AS SELECT 0 AS id")

    def client(self):
        return load_catalog("hive", uri=self.properties["uri"])._client

    def locks(self):
        with self.client() as hive:
            return [lock.lockid for lock in hive.show_locks(ShowLocksRequest(self.namespace, "t")).locks]

    def expire_the_lock(self):
        (lock,) = self.locks()
        with self.client() as hive:
            hive.unlock(UnlockRequest(lock))

    def insert_through(self, rule):
        with through_proxy(self.properties, "uri", rule=rule) as (watched, _):
            Bergy.configured(watched).sql(f"INSERT INTO {self.table} VALUES (1)")


@pytest.fixture
def metastore(services, unique):
    return Metastore(services, unique)


@pytest.mark.parametrize(("moment", "swaps"), [(b"heartbeat", 1), (b"alter_table", 2)])
def test_a_lock_that_expires_before_the_swap_loses_no_commit(metastore, moment, swaps):
    seen = []

    def rule(piece):
        if moment in piece and not any(moment in earlier for earlier in seen):
            metastore.expire_the_lock()
            metastore.bergy.sql(f"INSERT INTO {metastore.table} VALUES (2)")
        seen.append(piece)

    metastore.insert_through(rule)
    assert sum(b"alter_table" in piece for piece in seen) == swaps
    assert (ids(metastore.bergy, metastore.table), metastore.locks()) == ([0, 1, 2], [])


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_lock_that_expires_during_the_swap_loses_and_doubles_no_commit(metastore, is_undone):
    with metastore.client() as hive:
        before = hive.get_table(metastore.namespace, "t")
    after_the_swap = []

    def rule(piece):
        if after_the_swap or b"alter_table" in piece:
            after_the_swap.append(piece)
        if len(after_the_swap) == 2:
            metastore.expire_the_lock()
            if is_undone:
                # The second writer read the table before our swap, and has no check of the old pointer.
                with metastore.client() as hive:
                    hive.alter_table(metastore.namespace, "t", before)
            metastore.bergy.sql(f"INSERT INTO {metastore.table} VALUES (2)")

    metastore.insert_through(rule)
    assert (ids(metastore.bergy, metastore.table), metastore.locks()) == ([0, 1, 2], [])


@pytest.mark.parametrize("fault", [Fault.DROP, Fault.LOSE_REPLY])
def test_a_swap_that_breaks_off_leaves_no_lock(metastore, fault):
    faults = [fault]
    metastore.insert_through(lambda piece: faults.pop() if faults and b"alter_table" in piece else None)
    assert (faults, ids(metastore.bergy, metastore.table), metastore.locks()) == ([], [0, 1], [])


def test_a_writer_that_gives_up_waiting_withdraws_its_request(metastore):
    component = LockComponent(LockType.EXCLUSIVE, LockLevel.TABLE, metastore.namespace, "t")
    with metastore.client() as hive:
        held = hive.lock(LockRequest([component], user="other", hostname="127.0.0.1")).lockid
    impatient = Bergy.configured(metastore.properties | {"iceberg.hive.lock-timeout-ms": "100"})
    message = failure_of(impatient, f"INSERT INTO {metastore.table} VALUES (1)")
    assert message.startswith("exit status 75")
    assert "holds its lock" in message
    assert (ids(metastore.bergy, metastore.table), metastore.locks()) == ([0], [held])
