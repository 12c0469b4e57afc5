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
from hive_peer import HiveDatabase, every_hive

from lakes import failure_of, ids, lacks, through_proxy
from peers.bergy import Bergy
from peers.proxy import Fault

pytestmark = every_hive


class Metastore(HiveDatabase):
    """With the table `t`, which has the id 0."""

    def __init__(self, services, kind, namespace):
        super().__init__(services, kind, namespace)
        self.table = f"{namespace}.t"
        self.sql("CREATE TABLE t AS SELECT 0 AS id")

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
def metastore(services, kind, unique):
    return Metastore(services, kind, unique)


@pytest.mark.parametrize(("moment", "swaps"), [(b"heartbeat", 1), (b"alter_table", 2)])
def test_a_lock_that_expires_before_the_swap_loses_no_commit(metastore, kind, moment, swaps):
    if swaps == 2 and (reason := lacks(kind, "pointer check")):
        pytest.skip(reason)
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
    before = metastore.stored()
    awaited = [b"alter_table", b"heartbeat"]

    def rule(piece):
        if not awaited or awaited[0] not in piece:
            return
        del awaited[0]
        if not awaited:
            metastore.expire_the_lock()
            if is_undone:
                # The second writer read the table before our swap, and has no check of the old pointer.
                metastore.store(before)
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
