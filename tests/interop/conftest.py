"""All tests share one Spark and one warehouse, whose catalog bergy creates; each has its own table."""

import re
import zlib

import pytest

from peers.bergy import Bergy
from peers.java import Java, compile_java
from peers.kafka import Broker
from peers.python import PyIceberg
from peers.server import Server
from peers.services import Services
from peers.spark import QUICK_SPARK, Spark

pytest.register_assert_rewrite("agreement")


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    Bergy("--warehouse", home / "warehouse").sql("CREATE NAMESPACE db")
    return home


@pytest.fixture(scope="session")
def bergy(home):
    return Bergy("--warehouse", home / "warehouse")


@pytest.fixture(scope="session")
def spark(home):
    compile_java(home / "classes")
    spark = Spark(home, QUICK_SPARK, [home / "classes"])
    yield spark
    spark.close()


@pytest.fixture(scope="session")
def java(spark):
    return Java(spark, spark.warehouse)


@pytest.fixture(scope="session")
def pyiceberg(home):
    return PyIceberg(home / "warehouse")


@pytest.fixture
def table(request):
    """A table name that no other test uses."""
    return "db." + re.sub(r"\W+", "_", request.node.name).strip("_").removeprefix("test_").lower()


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    services = Services(tmp_path_factory.mktemp("services"))
    yield services
    services.close()


@pytest.fixture(scope="session")
def broker(services):
    return Broker(services, settings={"log.cleaner.backoff.ms": "100"})


@pytest.fixture
def unique(request):
    """A name for a namespace or a folder that no other test uses."""
    return f"n{zlib.crc32(request.node.nodeid.encode()):08x}"


@pytest.fixture
def server(services, tmp_path):
    """With the table `db.t`, which has the id 1."""
    with Server(services, {"warehouse": str(tmp_path / "warehouse")}) as server:
        server.local.sql("CREATE NAMESPACE db", "CREATE TABLE db.t AS SELECT 1 AS id")
        yield server
