"""`bergy doctor` names the step that fails and the setting to change, and no setting is ignored in silence."""

import json
import re
from pathlib import Path

from stand_ins import Bucket, ProgramTest, conf, on_s3

DOCS = Path(__file__).parents[2] / "docs"
READING = dict.fromkeys(("settings", "reach", "sign in", "list", "load", "read"), "ok")


class Doctor(ProgramTest):
    def doctor(self, *arguments):
        outcome = self.program.run("doctor", "--json", *arguments)
        self.text = outcome.out + outcome.err
        self.steps = {step["step"]: step for step in map(json.loads, outcome.out.splitlines())}
        outcomes = {name: step["outcome"] for name, step in self.steps.items()}
        assert outcome.status == int("failed" in outcomes.values()), self.text
        return outcomes

    def test_a_sound_catalog_passes_and_is_left_as_it_was(self):
        self.program.sql("CREATE NAMESPACE sales; CREATE TABLE sales.orders AS FROM range(3)")
        before = self.files().keys()
        writing = dict.fromkeys(("create", "write", "drop"), "ok")
        assert self.doctor("--write", "sales") == READING | writing | {"sign in": "skipped"}
        assert "sales.orders" in self.steps["load"]["detail"]
        assert self.files().keys() == before
        assert re.search(r"^ok +read +its manifests", self.program.succeed("doctor").out, re.MULTILINE)

    def test_a_server_that_is_not_there(self):
        for uri in ("http://127.0.0.1:1", "thrift://127.0.0.1:1", "postgresql://app:hunter2@127.0.0.1:1/db"):
            with self.subTest(uri):
                assert self.doctor("--catalog", uri) == {"settings": "ok", "reach": "failed"}
                assert "uri" in self.steps["reach"]["advice"]
                assert "hunter2" not in self.text

    def test_signing_in_and_rights(self):
        self.program.sql(
            "CREATE NAMESPACE sales; CREATE TABLE sales.orders AS FROM range(3); CREATE TABLE t (n INT)"
        )
        credential = self.program.succeed("access", "add-client", "etl").out.strip()
        self.program.succeed("access", "grant", "etl", "read", "sales")
        with self.program.serve("--auth") as server:
            remote = ("--catalog", server.url)
            for wrong in ((), conf("credential=etl:hunter2"), conf("token=hunter2")):
                assert self.doctor(*remote, *wrong) == {"settings": "ok", "reach": "ok", "sign in": "failed"}
                assert "credential" in self.steps["sign in"]["advice"]
                assert "hunter2" not in self.text

            signed_in = (*remote, *conf(f"credential={credential}"))
            assert self.doctor(*signed_in, "--write", "sales") == READING | {"create": "failed"}
            assert "grant the right to create" in self.steps["create"]["advice"]
            assert self.doctor("default.t", *signed_in)["load"] == "failed"
            assert credential.split(":")[1] not in self.text

    def test_a_secret_that_the_server_quotes_is_hidden(self):
        def quote(request):
            return 400, json.dumps({"error": {"message": f"bad {request.headers}"}}).encode()

        self.doctor("--catalog", self.stand_in(quote).url, *conf("token=hunter2", "header.X-Key=hunter3"))
        assert "Bearer ***" in self.text
        assert "hunter" not in self.text

    def test_storage_that_refuses(self):
        bucket = Bucket()
        store = self.stand_in(bucket)
        self.program.succeed("sql", *on_s3(store.url), "-c", "CREATE TABLE t AS FROM range(3)")
        store.answer = lambda request: (403, b"") if "/data/" in request.path else bucket(request)
        outcomes = self.doctor(*on_s3(store.url), "--write", "default")
        assert [outcomes[step] for step in ("load", "read", "write", "drop")] == [
            "ok",
            "failed",
            "failed",
            "ok",
        ]
        assert "s3.access-key-id" in self.steps["read"]["advice"]
        assert "bergy_doctor" not in self.program.succeed("sql", *on_s3(store.url), "-c", "SHOW TABLES").out

    def test_settings(self):
        assert self.doctor(*conf("lock-impl=org.example.Locks")) == {"settings": "failed"}
        self.doctor(*conf("s3.regoin=eu-west-1"))
        assert '"warning"' in self.text
        assert self.text.count("s3.regoin") == 1


class Settings(ProgramTest):
    def warnings(self, *arguments):
        return self.program.succeed("sql", "-c", "SELECT 1", *arguments).err

    def test_a_key_without_effect_is_named_and_its_value_is_not(self):
        said = self.warnings(
            *conf("s3.regoin=hunter2", "s3.write.table-tag-enabled=true", "pool_pre_ping=true")
        )
        assert "s3.regoin; is s3.region meant?" in said
        assert "s3.write.tags.NAME" in said
        assert "pool_pre_ping" in said
        assert "hunter2" not in said

    def test_a_key_that_needs_another(self):
        password = conf("rest.auth.basic.username=ann", "token=abc")
        assert "rest.auth.basic.username without rest.auth.type=basic" in self.warnings(*password)
        said = self.warnings(*password, *conf("rest.auth.type=basic"))
        assert "property token" in said
        assert "username" not in said

    def test_a_value_that_bergy_follows_anyway_is_quiet(self):
        assert not self.warnings(
            *conf("s3.write.table-tag-enabled=false", "io-impl=org.apache.iceberg.aws.s3.S3FileIO")
        )

    def test_a_key_that_safety_depends_on_is_refused_until_it_is_listed(self):
        for setting in (
            "client.credentials-provider=org.example.Vault",
            "jdbc.sslmode=verify-full",
            "gcs.access=read_only",
        ):
            key = setting.partition("=")[0]
            for command in (("sql", "-c", "SELECT 1"), ("serve", "--port", "0")):
                refused = self.program.run(*command, *conf(setting))
                assert refused.status == 1
                assert f"cannot honour the property {key}" in refused.err
            assert not self.warnings(*conf(setting, f"bergy.ignored-settings=echo, {key}"))

    def test_pyicebergs_file(self):
        (self.folder / ".pyiceberg.yaml").write_text(
            "max-workers: 4\ncatalog:\n  prod:\n    uri: sqlite:///prod.db\n    echo: true\n  other:\n    unused: 1\n"
        )
        said = self.warnings("--catalog", "prod")
        assert "echo" in said
        assert "max-workers" in said
        assert "unused" not in said
        assert not self.warnings()

    def test_every_key_in_the_manual_is_known(self):
        text = "".join(page.read_text() for page in DOCS.glob("*.md"))
        first_cells = " ".join(re.findall(r"^\| ([^|]*) \|", text, re.MULTILINE))
        keys = set(
            re.findall(
                r"`((?:s3|gcs|adls|client|rest|glue|auth|ssl|http-client|sts)\.[\w.-]*\w)`", first_cells
            )
        )
        assert len(keys) > 40
        said = self.program.run("doctor", *conf(*(f"{key}=1" for key in keys), "type=none")).out
        assert not re.findall(r"ignores the property (\S+?)(?:;|$)", said, re.MULTILINE)
