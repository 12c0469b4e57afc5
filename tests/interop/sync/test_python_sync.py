"""`Catalog.sync`, from a folder, PostgreSQL and Kafka."""

import os
import signal
import threading
from datetime import date, timedelta

import pytest

from bergy import exceptions, load_catalog

OFTEN = timedelta(milliseconds=50)


@pytest.fixture
def catalog(tmp_path):
    with load_catalog("default", warehouse=tmp_path / "warehouse") as catalog:
        yield catalog


@pytest.fixture
def landing(tmp_path):
    (tmp_path / "landing").mkdir()
    return tmp_path / "landing"


def land(folder, name, text):
    """Old enough to count as whole."""
    draft = folder / f".{name}"
    draft.write_text(text)
    os.utime(draft, (1e9, 1e9))
    draft.rename(folder / name)


def test_a_folder_takes_the_loaders_options(catalog, landing):
    land(landing, "a.csv", "id;day\n1;02.03.2026\n2;03.03.2026\n")
    options = {"once": True, "date_order": "dmy", "upsert": True, "key": "id", "rejects": "bad"}
    notes = []
    done = catalog.sync(landing, "db.t", properties={"format-version": 3}, on_note=notes.append, **options)
    assert (done.files, done.rows, done.commits) == (1, 2, 1)
    assert any(note.startswith("created db.t") for note in notes)
    land(landing, "b.csv", "id;day\n1;04.03.2026\nx;05.03.2026\n")
    assert catalog.sync(landing, "db.t", **options).rows_rejected == 1
    assert catalog.sql("FROM db.t ORDER BY id").fetchall() == [(1, date(2026, 3, 4)), (2, date(2026, 3, 3))]
    assert catalog.sql("SELECT record FROM bad").fetchall() == [("x;05.03.2026",)]
    assert catalog.load_table("db.t").metadata.format_version == 3


def test_it_follows_postgresql_until_it_is_stopped_and_tells_the_calling_thread(shop, catalog):
    shop.sql("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE keyless (id int); INSERT INTO t VALUES (1)")
    stop, threads, notes = threading.Event(), set(), []

    def on_progress(progress):
        threads.add(threading.current_thread())
        if progress.rows == 1:
            shop.sql("INSERT INTO t VALUES (2), (3) ON CONFLICT DO NOTHING")
        if progress.rows == 3:
            stop.set()

    with pytest.warns(exceptions.Warning, match="public.keyless is not synced"):
        done = catalog.sync(shop.url, "shop", commit_every=OFTEN, stop=stop, on_progress=on_progress)
    assert (done.rows, threads) == (3, {threading.current_thread()})
    shop.assert_equal("t")

    catalog.sync(shop.url, "shop", tables="t", verify=True, on_note=notes.append)
    assert "shop.t equals public.t" in notes[-1]
    catalog.sql("DELETE FROM shop.t WHERE id = 1")
    with pytest.raises(exceptions.Error, match=r"not those of shop\.t"):
        catalog.sync(shop.url, "shop", tables=["t"], verify=True)
    catalog.sync(shop.url, "shop", drop_slot=True)
    assert shop.sql("SELECT * FROM pg_replication_slots") == []


def test_it_takes_the_options_for_kafka(broker, catalog):
    broker.create_topic("pets")
    producer = broker.producer()
    for record in ('{"kind": "cats", "id": 1}', '{"kind": "dogs", "id": 2}'):
        producer.produce("pets", record)
    assert producer.flush(60) == 0
    options = {"route_by": "kind", "record_columns": "offset", "start_from": "earliest"}
    assert (
        catalog.sync(broker.url("pets"), "db", once=True, kafka={"fetch.wait.max.ms": 50}, **options).rows
        == 2
    )
    assert catalog.sql("SELECT id, kafka_offset FROM db.dogs").fetchall() == [(2, 1)]


def test_ctrl_c_and_what_a_callback_raises_end_it(catalog, landing):
    land(landing, "a.csv", "id\n1\n")
    threads = threading.active_count()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            catalog.sync(landing, "t", on_progress=lambda it: it.rows and os.kill(os.getpid(), signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, before)
    with pytest.raises(ZeroDivisionError):
        catalog.sync(landing, "t", stop=lambda: 1 / 0)
    assert threading.active_count() == threads
    assert catalog.sql("FROM t").fetchall() == [(1,)]


def test_the_older_of_two_raises(catalog, landing):
    land(landing, "a.csv", "id\n1\n")
    with pytest.raises(exceptions.SupersededError, match="`name`"):
        catalog.sync(
            landing,
            "t",
            commit_every=OFTEN,
            on_progress=lambda it: it.rows and catalog.sync(landing, "t", once=True),
        )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"overwrite": True}, TypeError, "unexpected keyword argument 'overwrite'"),
        ({"commit_every": 5}, exceptions.InvalidInputError, "commit_every is a timedelta"),
        ({"commit_size": 0}, exceptions.InvalidInputError, "`commit_size` must be more than 0"),
        ({"no_upkeep": "yes"}, exceptions.InvalidInputError, "no_upkeep is True or False"),
        ({"tables": "t"}, exceptions.InvalidInputError, "`tables` is only for"),
        ({"reset_to": "latest"}, exceptions.InvalidInputError, "`reset_to` is only for"),
        ({"key": "id"}, exceptions.InvalidInputError, "key needs upsert=True"),
    ],
)
def test_a_wrong_option_is_named(catalog, landing, options, error, message):
    with pytest.raises(error, match=message):
        catalog.sync(landing, "t", once=True, **options)
