"""Every kind of catalog and store, as the properties that bergy and PyIceberg both take."""

import concurrent.futures
import contextlib
import functools

import pytest

from peers import catalog_servers
from peers.bergy import BergyError
from peers.proxy import Proxy
from peers.server import Server
from peers.services import AZURE_ACCOUNT, BUCKET
from rest.profiles import PROFILES

CATALOGS = ["sqlite", "directory", "postgres", "rest", "glue", "hive", "served"]
# Those of BERGY_REAL_CATALOGS. Unity's Iceberg endpoint only reads, so test_real_catalogs.py alone has it.
REAL_CATALOGS = [kind for kind in catalog_servers.INSTALLED if kind != "unity"]
# What a server itself cannot do.
LACKS = {
    "nessie": {
        "history": "Nessie shows a table's current snapshot alone",
        "tags": "Nessie has tags of the whole catalog, and none of a table",
        "version 3": "Nessie has no format version 3",
        "first commits": "Nessie 0.99 lets the first commit to a table overwrite another",
    },
    "hive3": {"pointer check": "Hive 3 ignores a change's expected_parameter_key"},
    "hive4": {"get_table": "Hive 4.0.1 has removed get_table, which PyIceberg and Spark call"},
}
STORES = ["s3", "azure", "gcs"]
every_store = pytest.mark.parametrize("kind", STORES)
only_s3 = pytest.mark.parametrize("kind", ["s3"])


def store(services, kind, folder):
    roots = {
        "s3": f"s3://{BUCKET}",
        "azure": f"abfss://{BUCKET}@{AZURE_ACCOUNT}.dfs.core.windows.net",
        "gcs": f"gs://{BUCKET}",
    }
    return getattr(services, kind) | {"warehouse": f"{roots[kind]}/{folder}"}


def sqlite_over_store(services, kind, folder, home):
    return store(services, kind, folder) | {"uri": f"sqlite:///{home}/catalog.db"}


@functools.cache
def stand_in(services, kind):
    front = PROFILES[kind](Server(services, {"warehouse": str(services.home / kind)}))
    services.keep(front)
    return front


def catalog(services, kind, folder):
    if kind in PROFILES:
        return stand_in(services, kind).properties
    local = {"warehouse": str(services.home / folder)}
    match kind:
        case "sqlite":
            return local | {"uri": f"sqlite:///{services.home}/{folder}/catalog.db"}
        case "directory":
            return store(services, "s3", folder) | {"type": "hadoop"}
        case "postgres":
            return local | {
                "uri": services.new_postgres_database().replace("postgresql:", "postgresql+psycopg2:")
            }
        case "rest":
            return services.s3 | {"uri": services.java_rest}
        case "served":
            return {"uri": Server(services, local).url}
        case "glue":
            return services.glue | store(services, "s3", folder)
        case "hive":
            return local | {"uri": services.hive}
        case "hive3":
            return local | {"uri": catalog_servers.hive3(services)}
        case "hive4":
            return local | {"uri": catalog_servers.hive4(services)}
        case "nessie":
            return {"uri": catalog_servers.nessie(services)}
        case "unity":
            return {"uri": catalog_servers.unity(services), "warehouse": catalog_servers.UNITY_CATALOG}


def for_peers(services, kind):
    """Properties that they need and bergy does not. They cannot use Nessie's signer, so they get keys."""
    if kind in PROFILES:
        return stand_in(services, kind).pyiceberg_settings
    return (
        services.s3 | {"header.X-Iceberg-Access-Delegation": "vended-credentials"} if kind == "nessie" else {}
    )


def lacks(kind, ability):
    """The reason, if it does."""
    if kind in PROFILES:
        return f"the service has no {ability}" if ability in PROFILES[kind].lacks else None
    return LACKS.get(kind, {}).get(ability)


@contextlib.contextmanager
def through_proxy(properties, key, **options):
    with Proxy(properties[key], **options) as proxy:
        yield properties | {key: proxy.url}, proxy


def ids(bergy, table):
    return sorted(row["id"] for row in bergy.query(f"SELECT id FROM {table}"))


def append_side_by_side(bergy, table, writers, each):
    """Returns the ids, one a commit."""
    batches = [range(writer * each, (writer + 1) * each) for writer in range(writers)]
    with concurrent.futures.ThreadPoolExecutor(writers) as pool:
        list(
            pool.map(
                lambda batch: bergy.sql(*(f"INSERT INTO {table} VALUES ({id})" for id in batch)), batches
            )
        )
    return list(range(writers * each))


def failure_of(bergy, *statements):
    """The message alone, without the command, which has the secrets."""
    with pytest.raises(BergyError) as failure:
        bergy.sql(*statements)
    return str(failure.value).split("\n\n")[0]
