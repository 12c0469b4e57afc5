"""SQLAlchemy's own suite for dialects: `./dev interop tests/suites/sqlalchemy`."""

import itertools
import re
import tempfile

import pytest

pytest.register_assert_rewrite("sqlalchemy.testing.assertions")

from sqlalchemy import Column, ColumnDefault, Integer, Table, event  # noqa: E402
from sqlalchemy.testing import provision  # noqa: E402
from sqlalchemy.testing.plugin import pytestplugin  # noqa: E402
from sqlalchemy.testing.plugin.pytestplugin import *  # noqa: E402, F403 - The plugin's hooks.

WAREHOUSE = tempfile.TemporaryDirectory(prefix="bergy-suite-")


def pytest_configure(config):
    config.option.dburi = config.option.dburi or [f"bergy:///{WAREHOUSE.name}"]
    pytestplugin.pytest_configure(config)


def pytest_collection_modifyitems(session, config, items):
    from requirements import SKIPPED  # It can be imported only once the plugin has started.

    pytestplugin.pytest_collection_modifyitems(session, config, items)
    for item in items:
        for pattern, reason in SKIPPED.items():
            if re.match(pattern, item.name):
                item.add_marker(pytest.mark.skip(reason))


@provision.generate_driver_url.for_db("bergy")
def only_driver(url, driver, query):
    return url


@provision.post_configure_engine.for_db("bergy")
def create_namespaces(url, engine, follower_ident):
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE NAMESPACE test_schema; CREATE NAMESPACE test_schema_2")


@provision.set_default_schema_on_connection.for_db("bergy")
def use_namespace(config, connection, name):
    connection.execute(f"USE {name}")


@provision.temp_table_keyword_args.for_db("bergy")
def temporary_table(config, engine):
    return {"prefixes": ["TEMPORARY"]}


@event.listens_for(Column, "after_parent_attach")
def number_rows_in_python(column, table):
    """Iceberg generates no keys. Most of the suite's tables have an id that only has to differ, so it gets a counter."""
    if (
        isinstance(table, Table)
        and column.primary_key
        and isinstance(column.type, Integer)
        and column.default is None
    ):
        numbers = itertools.count(1)
        ColumnDefault(lambda: next(numbers))._set_parent_with_dispatch(column)


@event.listens_for(Column, "after_parent_attach")
def allow_defaults(column, table):
    """Iceberg has them from format version 3 on."""
    if isinstance(table, Table) and column.server_default is not None:
        table.dialect_options["bergy"]["properties"] = {"format-version": 3}
