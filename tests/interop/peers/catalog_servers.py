"""The real catalog servers that BERGY_REAL_CATALOGS names. Each function starts one, once, and returns its URI."""

import functools
import os
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

import requests

from peers.services import (
    BUCKET,
    QUICK_JVM,
    S3_KEY_ID,
    S3_SECRET,
    Command,
    Services,
    class_path,
    free_port,
    installed,
    jdbc_properties,
    jdk,
)

INSTALLED = dict(
    zip(
        os.environ.get("BERGY_REAL_CATALOGS", "").split(),
        map(Path, os.environ.get("BERGY_CATALOG_SERVERS", "").splitlines()),
        strict=True,
    )
)
NO_CLOUD_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
UNITY_CATALOG = "lake"


@functools.cache
def hive3(services: Services) -> str:
    port = free_port()
    settings = _metastore_settings(services, "hive3") | {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hive;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "metastore.schema.verification": "false",
    }
    server = services.java("Hive3Server", _jars("hive3"), _options(services, settings))
    services.start([*server, str(port)], port, NO_CLOUD_METADATA)
    return f"thrift://127.0.0.1:{port}"


@functools.cache
def hive4(services: Services, database: str = "postgres") -> str:
    """`database` may also be `derby`, on which 4.0.1 fails every change that names a parameter's expected value."""
    port = free_port()
    connection = {"URL": "jdbc:derby:hive4-database;create=true"}
    if database == "postgres":
        jdbc = jdbc_properties(services.new_postgres_database())
        connection = {
            "DriverName": "org.postgresql.Driver",
            "URL": jdbc["uri"],
            "UserName": jdbc["jdbc.user"],
            "Password": jdbc["jdbc.password"],
        }
    settings = _metastore_settings(services, f"hive4-{database}") | {
        **{f"javax.jdo.option.Connection{key}": value for key, value in connection.items()},
        "metastore.thrift.bind.host": "127.0.0.1",
        "hive.metastore.properties.servlet.port": "-1",
    }
    java: Command = [jdk("java"), *_options(services, settings), "-cp", class_path(_jars("hive4"))]
    package = "org.apache.hadoop.hive.metastore"
    variables = NO_CLOUD_METADATA | {"METASTORE_HOME": str(INSTALLED["hive4"])}
    subprocess.run(
        [*java, f"{package}.tools.schematool.MetastoreSchemaTool", "-initSchema", "-dbType", database],
        cwd=services.home,
        env=os.environ | variables,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    services.start([*java, f"{package}.HiveMetaStore", "-p", str(port)], port, variables)
    return f"thrift://127.0.0.1:{port}"


@functools.cache
def nessie(services: Services) -> str:
    """Its warehouse is in MinIO. It gives clients no keys, and signs their requests if they ask."""
    port = free_port()
    s3 = "nessie.catalog.service.s3.default-options"
    settings = {
        "quarkus.http.host": "127.0.0.1",
        "quarkus.http.port": str(port),
        "quarkus.management.host": "127.0.0.1",
        "quarkus.management.port": str(free_port()),
        "quarkus.otel.sdk.disabled": "true",
        "quarkus.google.cloud.enable-metadata-server": "false",
        "nessie.catalog.default-warehouse": "lake",
        "nessie.catalog.warehouses.lake.location": f"s3://{BUCKET}/nessie",
        f"{s3}.endpoint": services.s3["s3.endpoint"],
        f"{s3}.region": services.s3["client.region"],
        f"{s3}.path-style-access": "true",
        f"{s3}.auth-type": "STATIC",
        f"{s3}.access-key": "urn:nessie-secret:quarkus:minio",
        "minio.name": S3_KEY_ID,
        "minio.secret": S3_SECRET,
    }
    (jar,) = _jars("nessie")
    services.start([jdk("java"), *_options(services, settings), "-jar", jar], port, NO_CLOUD_METADATA)
    return f"http://127.0.0.1:{port}/iceberg"


@functools.cache
def unity(services: Services) -> str:
    """Its Iceberg endpoint only reads, so `add_to_unity` gives it tables. Its warehouse is UNITY_CATALOG."""
    port = free_port()
    jdbc = jdbc_properties(_unity_database(services))
    folder = services.home / "etc" / "conf"
    folder.mkdir(parents=True)
    (folder / "server.properties").write_text("server.authorization=disable\n")
    (folder / "hibernate.properties").write_text(
        "hibernate.hbm2ddl.auto=update\n"
        "hibernate.connection.driver_class=org.postgresql.Driver\n"
        f"hibernate.connection.url={jdbc['uri']}\n"
        f"hibernate.connection.username={jdbc['jdbc.user']}\n"
        f"hibernate.connection.password={jdbc['jdbc.password']}\n"
    )
    # Armeria's own resolver opens a UDP port on every interface.
    options = _options(services, {"com.linecorp.armeria.useJdkDnsResolver": "true"})
    server = services.java("UnityServer", _jars("unity"), options)
    services.start([*server, str(port)], port, NO_CLOUD_METADATA)
    api = f"http://127.0.0.1:{port}/api/2.1/unity-catalog"
    requests.post(f"{api}/catalogs", json={"name": UNITY_CATALOG}).raise_for_status()
    return f"{api}/iceberg"


def add_to_unity(services: Services, namespace: str, table: str, metadata_file: str) -> None:
    """Makes the namespace, and in it a Delta table that has this Iceberg metadata, as UniForm leaves it."""
    api = unity(services).removesuffix("/iceberg")
    requests.post(
        f"{api}/schemas", json={"catalog_name": UNITY_CATALOG, "name": namespace}
    ).raise_for_status()
    description = {
        "catalog_name": UNITY_CATALOG,
        "schema_name": namespace,
        "name": table,
        "table_type": "EXTERNAL",
        "data_source_format": "DELTA",
        "storage_location": metadata_file.rsplit("/", 2)[0],
        "columns": [],
    }
    reply = requests.post(f"{api}/tables", json=description)
    reply.raise_for_status()
    # Only a Delta commit sets this through the API. Unity's own tests write to its database too.
    values = f"--set=file={metadata_file}", f"--set=id={reply.json()['table_id']}"
    subprocess.run(
        [installed("bin", "psql"), "--quiet", "--set=ON_ERROR_STOP=1", *values, _unity_database(services)],
        input="UPDATE uc_tables SET uniform_iceberg_metadata_location = :'file' WHERE id = :'id'",
        text=True,
        check=True,
    )


@functools.cache
def _unity_database(services: Services) -> str:
    return services.new_postgres_database()


def _metastore_settings(services: Services, name: str) -> dict[str, str]:
    package = "org.apache.hadoop.hive.metastore"
    return {
        "metastore.warehouse.dir": f"file:{services.home / name}",
        # The defaults of these two need the rest of Hive.
        "metastore.expression.proxy": f"{package}.DefaultPartitionExpressionProxy",
        "metastore.task.threads.always": f"{package}.events.EventCleanerTask",
    }


def _jars(name: str) -> list[Path]:
    return [jar for folder in ("lib", "jars") for jar in sorted(INSTALLED[name].glob(f"{folder}/*.jar"))]


def _options(services: Services, settings: Mapping[str, str]) -> list[str]:
    # With a hosts file of its own, a JVM asks no name server, and finds no host but this one.
    hosts = services.home / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    network = {"jdk.net.hosts.file": str(hosts), "java.net.preferIPv4Stack": "true"}
    return [*QUICK_JVM, *(f"-D{key}={value}" for key, value in {**network, **settings}.items())]
