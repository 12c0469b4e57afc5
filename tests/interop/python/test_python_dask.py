"""Workers read and write files, and the client commits."""

import os
import signal

import dask
import dask.dataframe as dd
import distributed
import pandas as pd
import pyarrow as pa
import pytest
from tables import data_files_on_disk, ids_of, remove_files_of

from bergy import exceptions, load_catalog
from peers.python import PyIceberg

SCHEMA = pa.schema({"id": pa.int64(), "p": pa.float64()})


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 10}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


class KillOnce(distributed.WorkerPlugin):
    """Kills the first worker to finish a task of this name: its files are written, and the client has not heard."""

    name = "kill-once"

    def __init__(self, task, marker):
        self.task, self.marker = task, marker

    def transition(self, key, start, finish, **_):
        if self.task in str(key) and (start, finish) == ("executing", "memory"):
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def frame_of(ids):
    return dd.from_pandas(pd.DataFrame({"id": ids, "p": [id % 3 for id in ids]}), npartitions=6)


def test_a_lost_worker_doubles_no_row(catalog, client, tmp_path):
    table = catalog.create_table("t", SCHEMA, partition_spec=["p"])
    client.register_plugin(KillOnce("write_partition", tmp_path / "killed writing"))
    assert table.append(frame_of(range(6000))).rows_inserted == 6000
    assert (ids_of(table), len(table.snapshots())) == (list(range(6000)), 1)
    assert len(data_files_on_disk(table)) > len(table.scan().plan_files()) == 18

    table.transaction().set_properties({"write.delete.mode": "merge-on-read"}).commit_transaction()
    table.delete("id = 5999")
    client.register_plugin(KillOnce("rewrite_share", tmp_path / "killed compacting"))
    result = table.maintenance.rewrite_data_files(sort_order="id DESC", executor=client)
    assert (tmp_path / "killed compacting").exists()
    assert (result.rewritten_files, result.added_files, len(table.snapshots())) == (18, 3, 3)
    assert [row["id"] for row in table.scan("p = 0").to_pylist()] == list(range(5997, -1, -3))
    assert sorted(row["id"] for row in PyIceberg(tmp_path / "warehouse").read("default.t")) == list(
        range(5999)
    )


def test_a_bad_partition_fails_the_whole_write(catalog, client):
    table = catalog.create_table("t", pa.schema({"id": pa.int32(), "p": pa.int32()}))
    with pytest.raises(exceptions.InvalidInputError, match="does not fit column 'id'"):
        table.append(frame_of([*range(59), 2**40]))
    assert (table.refresh().snapshots(), data_files_on_disk(table)) == ([], [])


def test_workers_overwrite_and_keep_odd_partitions_apart(catalog, client):
    table = catalog.create_table("t", SCHEMA, partition_spec=["p"])
    table.append({"id": [1, 2, 3, 4], "p": [float("nan"), -0.0, 0.0, None]})
    table.overwrite(table.scan().to_dask(partition_bytes=1), idempotency_key="once")
    assert table.overwrite(frame_of(range(6)), idempotency_key="once").already_applied
    assert sorted(str(task.file.partition) for task in table.scan().plan_files()) == [
        "(-0.0,)",
        "(0.0,)",
        "(None,)",
        "(nan,)",
    ]
    assert ids_of(table) == [1, 2, 3, 4]


def test_a_frame_reads_only_what_it_needs(orders, client):
    orders.transaction().set_properties({"write.delete.mode": "merge-on-read"}).commit_transaction()
    orders.delete("id = 18")
    remove_files_of(orders, "region = 'eu'")
    frame = orders.scan("id > 16", ("id", "region")).to_dask(partition_bytes=1)
    orders.delete("id >= 20")
    assert (frame.npartitions, list(frame.columns), len(frame)) == (2, ["id", "region"], 12)
    assert frame.compute().query("region == 'us'")["id"].tolist() == [17, 19]
    (read,) = (step for step in frame[["id"]].optimize(fuse=False).expr.walk() if not step.dependencies())
    assert read.columns == ["id"]
    assert len(orders.to_dask("id > 99").compute()) == 0


def test_workers_write_to_a_table_that_a_rest_catalog_has_only_staged(services, unique, client):
    catalog = load_catalog("staging", uri=services.java_rest, **services.s3)
    catalog.create_namespace(unique)
    with catalog.create_table_transaction(f"{unique}.t", SCHEMA) as creation:
        creation.append(frame_of(range(12)))
    assert ids_of(catalog.load_table(f"{unique}.t")) == list(range(12))
