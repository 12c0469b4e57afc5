"""What a commit writes into Glue, and what it keeps there."""

import pytest

from lakes import catalog, ids
from peers.bergy import Bergy


class Database:
    def __init__(self, services, name):
        self.name = name
        self.properties = catalog(services, "glue", name)
        self.glue = services.aws("glue")
        self.bergy = Bergy.configured(self.properties)
        self.bergy.sql(f"CREATE NAMESPACE {name}")

    def sql(self, *statements):
        self.bergy.sql(f"USE {self.name}", *statements)

    def table(self, name="t"):
        return self.glue.get_table(DatabaseName=self.name, Name=name)["Table"]

    def store(self, table):
        members = self.glue.meta.service_model.shape_for("TableInput").members
        self.glue.update_table(
            DatabaseName=self.name, TableInput={key: table[key] for key in members if key in table}
        )

    def columns(self):
        return [
            (column["Name"], column.get("Comment"), column["Parameters"]["iceberg.field.current"])
            for column in self.table()["StorageDescriptor"]["Columns"]
        ]


@pytest.fixture
def database(services, unique):
    return Database(services, unique)


def test_commits_and_renames_keep_what_others_wrote(database):
    database.sql("CREATE TABLE t (id INT)")
    table = database.table() | {"Description": "theirs", "Owner": "finance", "Retention": 7}
    table["Parameters"]["classification"] = "secret"
    storage = table["StorageDescriptor"]
    storage |= {
        "AdditionalLocations": ["s3://lake/more"],
        "SerdeInfo": {"Name": "s"},
        "Parameters": {"a": "b"},
    }
    storage["Columns"][0]["Comment"] = "the key"
    storage["Columns"][0]["Parameters"]["pii"] = "no"
    database.store(table)
    database.sql("INSERT INTO t VALUES (1)", "ALTER TABLE t RENAME TO u")
    after = database.table("u")
    for key in ("Description", "Owner", "Retention", "StorageDescriptor"):
        assert after[key] == table[key]
    assert after["Parameters"]["classification"] == "secret"
    assert ids(database.bergy, f"{database.name}.u") == [1]


def test_comments_follow_their_columns_and_old_columns_are_listed(database):
    database.sql("CREATE TABLE t (id INT, a INT COMMENT 'one\ntwo', b INT COMMENT 'ours', c INT)")
    table = database.table()
    table["StorageDescriptor"]["Columns"][0]["Comment"] = "theirs"
    database.store(table)
    database.sql(
        "ALTER TABLE t RENAME COLUMN id TO k",
        "ALTER TABLE t ALTER COLUMN b COMMENT ''",
        "ALTER TABLE t DROP COLUMN c",
    )
    assert database.columns() == [
        ("k", "theirs", "true"),
        ("a", "one", "true"),
        ("b", None, "true"),
        ("id", "theirs", "false"),
        ("c", None, "false"),
    ]


def test_the_comment_the_folders_and_pyicebergs_copies_follow_the_properties(database):
    def described():
        table = database.table()
        locations = table["StorageDescriptor"]["AdditionalLocations"]
        return table.get("Description"), locations, table["Parameters"].get("k")

    folder = f"{database.properties['warehouse']}/elsewhere"
    database.sql(
        f"CREATE TABLE t (id INT) COMMENT 'ours' TBLPROPERTIES ('write.data.path' = '{folder}', 'k' = '1')"
    )
    assert described() == ("ours", [folder], None)
    table = database.table()
    table["Parameters"]["k"] = "1"
    database.store(table)
    database.sql(f"ALTER TABLE t SET TBLPROPERTIES ('k' = '2', 'comment' = '{'é' * 3000}')")
    assert described() == ("é" * 2048, [folder], "2")
    database.sql("ALTER TABLE t UNSET TBLPROPERTIES ('k', 'comment', 'write.data.path')")
    assert described() == (None, [], None)


def test_a_database_keeps_its_default_permissions(database):
    rights = [{"Principal": {"DataLakePrincipalIdentifier": "analysts"}, "Permissions": ["SELECT"]}]
    database.glue.update_database(
        Name=database.name, DatabaseInput={"Name": database.name, "CreateTableDefaultPermissions": rights}
    )
    database.sql(f"ALTER NAMESPACE {database.name} SET PROPERTIES ('a' = '1')")
    after = database.glue.get_database(Name=database.name)["Database"]
    assert (after["CreateTableDefaultPermissions"], after["Parameters"]) == (rights, {"a": "1"})
