"""Which region, server and credentials reach Glue. One stand-in plays Glue, STS and the instance's metadata."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from lakes import failure_of
from peers.bergy import Bergy

KEYS = {"glue.access-key-id": "OWN", "glue.secret-access-key": "own-secret"}
PROFILES = """
[default]
region = ap-south-1
[profile eu]
region = eu-west-1
aws_access_key_id = EU
aws_secret_access_key = eu-secret
[profile nowhere]
aws_access_key_id = NOWHERE
aws_secret_access_key = nowhere-secret
[profile reader]
region = eu-north-1
role_arn = arn:aws:iam::1:role/READER
source_profile = filed
external_id = outside
role_session_name = nightly
duration_seconds = 1800
[profile admin]
region = eu-north-1
role_arn = arn:aws:iam::1:role/ADMIN
source_profile = reader
[profile itself]
region = eu-north-1
role_arn = arn:aws:iam::1:role/ITSELF
source_profile = itself
[profile ambient]
region = eu-north-1
role_arn = arn:aws:iam::1:role/AMBIENT
credential_source = Environment
[profile process]
region = eu-north-1
credential_process = echo '{"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "s"}'
[profile circle]
region = eu-north-1
role_arn = arn:aws:iam::1:role/CIRCLE
source_profile = circle
[profile orphan]
region = eu-north-1
role_arn = arn:aws:iam::1:role/ORPHAN
source_profile = gone
[profile phone]
region = eu-north-1
role_arn = arn:aws:iam::1:role/PHONE
source_profile = eu
mfa_serial = arn:aws:iam::1:mfa/me
"""
CREDENTIALS = """
[filed]
aws_access_key_id = FILED
aws_secret_access_key = filed-secret
[itself]
aws_access_key_id = SELF
aws_secret_access_key = self-secret
"""


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_PUT(self):
        self.reply(200, "instance-token")

    def do_GET(self):
        zone = self.server.zone if "/placement/" in self.path else None
        self.reply(200 if zone else 404, zone or "")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        key, region, service = re.search(
            r"=(\w+)/\d+/([\w-]+)/(\w+)/", self.headers["Authorization"]
        ).groups()
        if service == "sts":
            form = dict(parse_qsl(body))
            self.server.assumed.append((key, form))
            self.reply(
                200,
                "<AssumeRoleResponse><AssumeRoleResult><Credentials>"
                f"<AccessKeyId>{form['RoleArn'].split('/')[-1]}</AccessKeyId>"
                "<SecretAccessKey>s</SecretAccessKey><Expiration>2100-01-01T00:00:00Z</Expiration>"
                "</Credentials></AssumeRoleResult></AssumeRoleResponse>",
            )
            return
        self.server.callers.append((key, region))
        if self.server.refusals:
            self.reply(400, json.dumps({"__type": self.server.refusals.pop(), "Message": "no\ntoken"}))
        else:
            self.reply(200, '{"DatabaseList": []}')

    def log_message(self, *_):
        pass


class Aws(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.zone = None
        self.refusals, self.callers, self.assumed = [], [], []

    def bergy(self, properties):
        return Bergy.configured(
            {"type": "glue", "glue.endpoint": self.url, "sts.endpoint": self.url} | properties
        )

    def caller(self, properties):
        """The key and the region that Glue sees."""
        self.bergy(properties).sql("SHOW NAMESPACES")
        return self.callers[-1]

    def failure(self, properties):
        return failure_of(self.bergy(properties), "SHOW NAMESPACES")


@pytest.fixture
def aws(monkeypatch, tmp_path):
    for variable, text in {"AWS_CONFIG_FILE": PROFILES, "AWS_SHARED_CREDENTIALS_FILE": CREDENTIALS}.items():
        (tmp_path / variable).write_text(text)
        monkeypatch.setenv(variable, str(tmp_path / variable))
    with Aws() as server:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def ambient_keys(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ENVIRONMENT")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "environment-secret")


@pytest.mark.usefixtures("ambient_keys")
def test_a_named_profile_brings_its_region_and_keys(aws, monkeypatch):
    assert aws.caller({}) == ("ENVIRONMENT", "ap-south-1")
    assert aws.caller({"client.profile-name": "process"}) == ("PROCESS", "eu-north-1")
    assert "found no AWS region" in aws.failure({"glue.profile-name": "nowhere"})
    assert "no AWS profile ue in" in aws.failure({"glue.profile-name": "ue"})
    monkeypatch.setenv("AWS_REGION", "us-west-2")
    assert aws.caller({}) == ("ENVIRONMENT", "us-west-2")
    assert aws.caller({"glue.profile-name": "eu"}) == ("EU", "eu-west-1")
    assert aws.caller({"glue.profile-name": "eu", "client.region": "eu-west-3"}) == ("EU", "eu-west-3")


def test_without_a_region_the_instance_is_asked_and_none_is_guessed(aws, monkeypatch):
    monkeypatch.setenv("AWS_CONFIG_FILE", "/dev/null")
    aws.zone = "eu-central-1b"
    assert "set glue.region" in aws.failure(KEYS)
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    assert aws.caller(KEYS) == ("OWN", "eu-central-1")
    aws.zone = None
    assert "set glue.region" in aws.failure(KEYS)
    assert len(aws.callers) == 1


def test_a_profiles_role_is_assumed_through_its_sources(aws, monkeypatch):
    assert aws.caller({"glue.profile-name": "admin"}) == ("ADMIN", "eu-north-1")
    (first, form), (second, _) = aws.assumed
    assert (first, second) == ("FILED", "READER")
    assert (form["ExternalId"], form["RoleSessionName"], form["DurationSeconds"]) == (
        "outside",
        "nightly",
        "1800",
    )
    monkeypatch.setenv("AWS_PROFILE", "itself")
    assert (aws.caller({}), aws.assumed[-1][0]) == (("ITSELF", "eu-north-1"), "SELF")


@pytest.mark.usefixtures("ambient_keys")
def test_a_role_is_assumed_with_the_environments_keys(aws):
    assert (aws.caller({"glue.profile-name": "ambient"})[0], aws.assumed[-1][0]) == ("AMBIENT", "ENVIRONMENT")
    role = {"arn": "arn:aws:iam::1:role/JAVA", "region": "sa-east-1", "timeout-sec": "3600"}
    assert aws.caller({f"client.assume-role.{key}": value for key, value in role.items()}) == (
        "JAVA",
        "sa-east-1",
    )
    assert aws.assumed[-1][1]["DurationSeconds"] == "3600"


@pytest.mark.usefixtures("ambient_keys")
@pytest.mark.parametrize(
    ("profile", "cause"),
    [("circle", "leads back"), ("orphan", "source_profile gone"), ("phone", "mfa_serial")],
)
def test_a_role_that_cannot_be_assumed_is_not_replaced_by_other_keys(aws, profile, cause):
    assert cause in aws.failure({"glue.profile-name": profile})
    assert aws.callers == []


def test_throttling_is_retried_as_often_as_is_set(aws):
    aws.refusals = ["ThrottlingException"] * 20
    assert "ThrottlingException" in aws.failure(KEYS | {"glue.max-retries": "2"})
    assert len(aws.callers) == 3
    aws.caller(KEYS | {"glue.retry.max-wait-ms": "20"})
    assert aws.refusals == []


@pytest.mark.parametrize(
    ("refusal", "way_out"),
    [
        ("AccessDeniedException", "Allow glue:GetDatabases"),
        ("ExpiredTokenException", "renew the credentials"),
    ],
)
def test_a_refusal_names_glue_the_request_and_the_way_out(aws, refusal, way_out):
    aws.refusals = [refusal]
    message = aws.failure(KEYS)
    assert f"Glue at {aws.url} (ap-south-1) answered GetDatabases" in message
    assert way_out in message
    assert "token" not in message
