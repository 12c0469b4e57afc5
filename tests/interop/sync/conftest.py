import pytest

pytest.register_assert_rewrite("sync.postgres_source", "sync.synced_source", "sync.kafka_source")

from sync.kafka_source import Feed, Registry  # noqa: E402
from sync.postgres_source import PostgresServer, Shop, wait_until  # noqa: E402


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    server = PostgresServer(tmp_path_factory.mktemp("postgres"))
    server.start()
    yield server
    server.stop(crash=True)


@pytest.fixture
def shop(postgres_server, unique, tmp_path):
    postgres_server.sql(f"CREATE DATABASE {unique}")
    yield Shop(postgres_server, unique, tmp_path)
    wait_until(lambda: not postgres_server.sql("SELECT 1 FROM pg_replication_slots WHERE active"))
    postgres_server.sql(f"DROP DATABASE {unique} WITH (FORCE)")


@pytest.fixture
def feed(broker, unique, tmp_path):
    return Feed(broker, unique, tmp_path)


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry
        registry.shutdown()
