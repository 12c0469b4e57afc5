"""A database in a Hive metastore, as bergy and as another Thrift client see it."""

import pytest
from hive_metastore.ttypes import ClientCapabilities, ClientCapability, EnvironmentContext, GetTableRequest
from pyiceberg.catalog import load_catalog

from lakes import CATALOGS, REAL_CATALOGS, catalog
from peers.bergy import Bergy

every_hive = pytest.mark.parametrize(
    "kind", [kind for kind in CATALOGS + REAL_CATALOGS if kind.startswith("hive")]
)


class HiveDatabase:
    def __init__(self, services, kind, namespace):
        self.properties = catalog(services, kind, namespace)
        self.bergy = Bergy.configured(self.properties)
        self.namespace = namespace
        self.bergy.sql(f"CREATE NAMESPACE {namespace}")

    def sql(self, *statements):
        self.bergy.sql(f"USE {self.namespace}", *statements)

    def client(self):
        return load_catalog("hive", uri=self.properties["uri"])._client

    def stored(self, name="t"):
        with self.client() as hive:
            capabilities = ClientCapabilities([ClientCapability.INSERT_ONLY_TABLES])
            return hive.get_table_req(GetTableRequest(self.namespace, name, capabilities)).table

    def store(self, table):
        with self.client() as hive:
            as_it_is = EnvironmentContext({"DO_NOT_UPDATE_STATS": "true"})
            hive.alter_table_with_environment_context(self.namespace, table.tableName, table, as_it_is)
