"""Named catalogs, and several at once."""

import pytest

from lakes import failure_of, ids
from peers.bergy import Bergy


@pytest.fixture
def configured(services, tmp_path, monkeypatch):
    """`prod` is Java's REST server by PyIceberg's file and variables; `local` is SQLite by bergy's file."""
    s3 = services.s3
    (tmp_path / ".pyiceberg.yaml").write_text(
        f"catalog:\n  prod:\n    uri: {services.java_rest}\n    s3:\n      endpoint: {s3['s3.endpoint']}\n"
        f"    s3.access-key-id: {s3['s3.access-key-id']}\n  default:\n    uri: {services.java_rest}\n"
    )
    (tmp_path / "config.yaml").write_text(f"catalog:\n  local:\n    warehouse: {tmp_path}/local\n")
    monkeypatch.setenv("PYICEBERG_HOME", str(tmp_path))
    monkeypatch.setenv("PYICEBERG_CATALOG__PROD__S3__SECRET_ACCESS_KEY", s3["s3.secret-access-key"])
    monkeypatch.setenv("BERGY_CONFIG", str(tmp_path / "config.yaml"))
    monkeypatch.chdir(tmp_path)


def test_queries_join_and_copy_between_catalogs(configured, unique):
    prod, local = Bergy("--catalog", "prod"), Bergy("--catalog", "local")
    prod.sql(
        f"CREATE NAMESPACE {unique}",
        f"CREATE TABLE prod.{unique}.t AS SELECT i AS id FROM range(4) t(i)",
        f"CREATE VIEW {unique}.odd AS SELECT * FROM {unique}.t WHERE id % 2 = 1",
    )
    local.sql(f"CREATE NAMESPACE {unique}", f"CREATE TABLE {unique}.t AS FROM prod.{unique}.t WHERE id < 2")
    assert ids(local, f"prod.{unique}.odd") == [1, 3]
    assert ids(local, f"{unique}.t JOIN PROD.{unique}.odd USING (id)") == [1]
    local.sql(f"USE prod.{unique}", f"DELETE FROM t WHERE id IN (FROM local.{unique}.t)")
    assert (ids(prod, f"{unique}.t"), ids(local, f"{unique}.t")) == ([2, 3], [0, 1])

    both = "BEGIN", f"DELETE FROM {unique}.t", f"DELETE FROM prod.{unique}.t", "COMMIT"
    assert "only to their own" in failure_of(local, *both)
    assert "different catalogs" in failure_of(local, f"ALTER TABLE {unique}.t RENAME TO prod.{unique}.u")
    assert ids(local, f"{unique}.t") == [0, 1]


def test_only_bergys_own_configuration_changes_the_default(configured, tmp_path, monkeypatch):
    Bergy().sql("CREATE TABLE here AS SELECT 1 AS id")
    assert (tmp_path / "warehouse/default/here").is_dir()
    monkeypatch.setenv("BERGY_DEFAULT_CATALOG", "local")
    Bergy().run(
        "sql", "--attach", "old=sqlite:warehouse/catalog.db", "-c", "CREATE TABLE there AS FROM old.here"
    )
    assert (tmp_path / "local/default/there").is_dir()


def test_a_bad_file_is_named_and_secrets_stay_out_of_tables(configured, tmp_path):
    message = failure_of(
        Bergy(), "CREATE TABLE t (id INT) TBLPROPERTIES ('s3.secret-access-key' = 'hunter2')"
    )
    assert "is a secret" in message
    (tmp_path / "config.yaml").write_text("catalog:\n  a:\n    token: hunter2: [\n")
    message += failure_of(Bergy(), "SELECT 1")
    assert "config.yaml: line" in message
    assert "hunter2" not in message
