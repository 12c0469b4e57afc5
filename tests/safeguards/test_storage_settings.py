"""What a user or a server says about encryption and deletion is honoured or refused."""

import base64
import hashlib
import re

from stand_ins import Bucket, ProgramTest, conf, forward, on_s3, s3_access

SSE = "x-amz-server-side-encryption"
KEY = bytes(range(32))
CREATE = "-c", "CREATE OR REPLACE TABLE t AS SELECT 1 AS id"


class StorageSettings(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.bucket = Bucket()
        self.store = self.stand_in(self.bucket)
        self.flags = on_s3(self.store.url)

    def assert_puts_have(self, wanted: dict[str, str]) -> None:
        puts = [request for request in self.store.requests if request.method == "PUT"]
        assert any(request.path.endswith(".parquet") for request in puts)
        assert all(wanted.items() <= request.headers.items() for request in puts), puts[0].headers

    def test_each_new_object_has_the_headers(self) -> None:
        kms = {SSE: "aws:kms", f"{SSE}-aws-kms-key-id": "k"}
        for settings, wanted in (
            (["s3.server-side-encryption=AES256"], {SSE: "AES256"}),
            (["s3.server-side-encryption=aws:kms", "s3.sse-kms-key-id=k"], kms),
            (["s3.sse-kms-key-id=k"], kms),
            (["s3.sse.type=kms", "s3.sse.key=k"], kms),
            (
                ["s3.sse.type=custom", f"s3.sse.key={base64.b64encode(KEY).decode()}"],
                {f"{SSE}-customer-key-md5": base64.b64encode(hashlib.md5(KEY).digest()).decode()},
            ),
            (
                ["s3.acl=private", "s3.write.storage-class=STANDARD_IA", "s3.write.tags.keep=a b"],
                {"x-amz-acl": "private", "x-amz-storage-class": "STANDARD_IA", "x-amz-tagging": "keep=a%20b"},
            ),
        ):
            with self.subTest(settings=settings):
                self.store.requests.clear()
                self.program.succeed("sql", *self.flags, *conf(*settings), *CREATE)
                self.assert_puts_have(wanted)

    def test_what_cannot_be_honoured_is_refused_before_any_request(self) -> None:
        url = self.store.url
        others = conf(
            "gcs.no-auth=true", f"gcs.service.host={url}", "adls.anon=true", f"adls.connection-string={url}"
        )
        for warehouse, *settings in (
            ("s3://lake/w", "s3.server-side-encryption=rot13"),
            ("s3://lake/w", "s3.server-side-encryption=AES256", "s3.sse.type=kms"),
            ("s3://lake/w", "s3.sse-kms-key-id=k", "s3.server-side-encryption=AES256"),
            ("s3://lake/w", "s3.sse.key=k"),
            ("s3://lake/w", "s3.sse.bucket-key-enabled=true"),
            ("s3://lake/w", "hadoop.fs.s3a.encryption.algorithm=SSE-KMS"),
            ("gs://lake/w", "gcs.encryption-key=k"),
            ("gs://lake/w", "gcs.decryption-key=k"),
            ("gs://lake/w", "gcs.kms-key-name=k", f"gcs.encryption-key={base64.b64encode(KEY).decode()}"),
            ("abfs://lake@a/w", "adls.encryption-scope=s"),
        ):
            with self.subTest(settings=settings):
                flags = "--catalog", "sqlite:c.db", "--warehouse", warehouse, *s3_access(url), *others
                outcome = self.program.run("sql", *flags, *conf(*settings), *CREATE)
                assert outcome.status == 1
                assert settings[0].partition("=")[0] in outcome.err, outcome.err
                assert not self.store.requests

    def test_nothing_is_deleted_where_that_is_forbidden(self) -> None:
        flags = *self.flags, *conf("s3.delete-enabled=false")
        self.program.succeed("sql", *flags, *CREATE)
        before = set(self.bucket.objects)
        assert "s3.delete-enabled" in self.program.run("sql", *flags, "-c", "DROP TABLE t PURGE").err
        assert set(self.bucket.objects) == before

    def test_expiry_says_what_it_may_not_delete(self) -> None:
        per_key = b"<DeleteResult><Error><Key>k</Key><Code>AccessDenied</Code></Error></DeleteResult>"
        expire = "CALL system.expire_snapshots('t', older_than => now() + INTERVAL 1 DAY)"
        for settings, refusal, reason in (
            (["s3.delete-enabled=false"], (500, b""), "s3.delete-enabled"),
            ([], (403, b""), "403"),
            ([], (405, b""), "405"),
            ([], (200, per_key), "AccessDenied"),
        ):
            with self.subTest(reason=reason):
                self.store.answer = self.bucket
                self.program.succeed("sql", *self.flags, "-c", f"{CREATE[1]}; {CREATE[1]}")
                self.store.answer = lambda asked, refusal=refusal: (  # type: ignore[misc]
                    refusal if asked.method in ("POST", "DELETE") else self.bucket(asked)
                )
                count = "SELECT count(*) || ' left' FROM t.snapshots"
                outcome = self.program.succeed(
                    "sql", *self.flags, *conf(*settings), "-c", f"{expire}; {count}"
                )
                assert re.search(rf"have expired, but (\d+) of the \1 files .*{reason}", outcome.err), (
                    outcome.err
                )
                assert re.search(r"(\W+0){6}", outcome.out), outcome.out
                assert "1 left" in outcome.out

    def test_table_properties_that_cannot_be_followed_draw_a_warning(self) -> None:
        create = "CREATE TABLE {} TBLPROPERTIES ('write.{}' = '{}') AS SELECT 1 AS id"
        outcome = self.program.succeed("sql", "-c", create.format("a", "location-provider.impl", "my.Class"))
        assert "no effect" in outcome.err
        assert "cannot run the class" in self.program.succeed("sql", "-c", "INSERT INTO a VALUES (2)").err
        for codec, written in (("lz4", "SNAPPY"), ("lz4_raw", "LZ4_RAW")):
            outcome = self.program.succeed(
                "sql", "-c", create.format(codec, "parquet.compression-codec", codec)
            )
            assert ("writes Snappy" in outcome.err) == (codec == "lz4")
            footer = f"SELECT compression FROM parquet_metadata('warehouse/default/{codec}/data/*.parquet')"
            assert written in self.program.succeed("sql", "-c", footer).out

    def test_a_server_hands_its_settings_to_clients(self) -> None:
        settings = conf("s3.server-side-encryption=AES256", "s3.delete-enabled=false")
        with self.program.serve(*self.flags, *settings) as server:
            client = "sql", "--catalog", server.url, *s3_access(self.store.url)
            self.program.succeed(*client, *CREATE)
            self.assert_puts_have({SSE: "AES256"})
            outcome = self.program.succeed(*client, "-c", "BEGIN; INSERT INTO t VALUES (2); ROLLBACK")
        assert "s3.delete-enabled" in outcome.err
        assert not any(request.method in ("DELETE", "POST") for request in self.store.requests)

    def test_a_drop_always_says_whether_to_purge(self) -> None:
        self.program.sql("CREATE TABLE a (id INT); CREATE TABLE b (id INT)")
        with self.program.serve() as server:
            proxy = self.stand_in(lambda request: forward(server.url, request))
            self.program.succeed("sql", "--catalog", proxy.url, "-c", "DROP TABLE a; DROP TABLE b PURGE")
        drops = [request.path.rpartition("/")[2] for request in proxy.requests if request.method == "DELETE"]
        assert drops == ["a?purgeRequested=false", "b?purgeRequested=true"]
