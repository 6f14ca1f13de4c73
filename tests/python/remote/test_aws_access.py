"""How S3's keys and region are found. Every source of keys is a mock on loopback, or a program of the test's."""

import itertools
import json

import any_store
import pytest
import web
from s3_server import KEY, SECRET, Answer
from support import fails, json_lines, rows, run, stook, write

ROWS = [{"text": "a"}]
KEYS = {"Version": 1, "AccessKeyId": KEY, "SecretAccessKey": SECRET}
# Keys that are past their time are fetched again for each request.
OLD_KEYS = {**KEYS, "Token": "", "Expiration": "2020-01-01T00:00:00Z"}


@pytest.fixture
def uri(s3, key):
    with s3.files.open_output_stream(f"{key}/a.jsonl") as file:
        file.write(json_lines(["a"]))
    return f"s3://{key}/a.jsonl"


@pytest.fixture
def profile(s3, programs, tmp_path, monkeypatch):
    """Takes the keys out of the environment, and gives a function that writes the profile in use."""

    def use(*lines):
        write(tmp_path / "home/.aws/config", "\n".join(["[profile work]", *lines]))
        monkeypatch.setenv("AWS_PROFILE", "work")
        monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY", raising=False)

    return use


def signed_region(request):
    return request.headers["Authorization"].split("/")[2]


REFUSALS = {
    "301": Answer(301, {"x-amz-bucket-region": "eu-west-1"}),
    "400": Answer(400, {}, b"<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>"),
}


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
def test_the_buckets_own_region_is_followed(refusal, s3, uri, key, tmp_path):
    s3.proxy.fault = lambda request: None if signed_region(request) == "eu-west-1" else refusal
    assert rows(uri) == ROWS
    assert sum(signed_region(request) != "eu-west-1" for request in s3.proxy.requests) <= 2
    any_store.folders_globs_and_plans(f"s3://{key}", tmp_path)
    s3.proxy.fault = lambda request: refusal
    assert "another region" in fails("scan", f"s3://{key}/", code=2)


def test_a_buckets_retry_after(s3, uri):
    answers = iter([Answer(503, {"Retry-After": "1"})])
    s3.proxy.fault = lambda request: next(answers, None)
    done = run("scan", uri)
    assert json.loads(done.stdout) == ROWS[0] and b"waiting 1 s" in done.stderr


def test_expired_keys_are_never_skipped(s3, uri):
    expired = Answer(400, {}, b"<Error><Code>ExpiredToken</Code></Error>")
    s3.proxy.fault = lambda request: expired if request.range else None
    assert "expired" in fails("scan", uri.removesuffix("a.jsonl"), on_error="skip")


def counting(runs, keys, failing):
    """A program that prints keys, counts its runs in a file, and fails on some."""
    return f"""
import sys
with open({str(runs)!r}, "a") as runs:
    number = runs.tell()
    runs.write("x")
if number in {failing}:
    sys.exit({SECRET!r})
print({json.dumps(keys)!r})
"""


@pytest.mark.parametrize("expiration", [{}, {"Expiration": "2999-01-01T00:00:00+00:00"}])
def test_a_credential_process_runs_once(expiration, uri, profile, programs, tmp_path):
    program = programs("keys", counting(tmp_path / "runs", KEYS | expiration, []))
    profile(f'credential_process = "{program}" --flag')
    assert rows(uri) == ROWS and (tmp_path / "runs").read_text() == "x"


@pytest.mark.parametrize("failing", [[0, 1], [1, 2, 3]])
def test_a_credential_process_may_fail_for_a_while(failing, uri, profile, programs, tmp_path):
    programs("keys", counting(tmp_path / "runs", OLD_KEYS, failing))
    profile("credential_process = keys")
    assert rows(uri) == ROWS and len((tmp_path / "runs").read_text()) > max(failing) + 1


@pytest.mark.parametrize("keys, failing", [(KEYS, "range(99)"), ({"SecretAccessKey": SECRET}, [])])
def test_a_broken_credential_process_is_never_skipped(keys, failing, uri, profile, programs, tmp_path):
    stook("info", uri, output=tmp_path / "plan.json")
    programs("keys", counting(tmp_path / "runs", keys, failing))
    profile(f"credential_process = keys {SECRET}")
    message = fails("scan", tmp_path / "plan.json", on_error="skip")
    assert "credential_process" in message and SECRET not in message


@pytest.mark.parametrize(
    "lines",
    [
        ["sso_session = firm", "[sso-session firm]", "sso_region = us-east-1"],
        ["role_arn = arn:aws:iam::1:role/a", "source_profile = work", "aws_access_key_id=x", "aws_secret_access_key=y"],
    ],
    ids=["sso", "role"],
)
def test_a_profile_that_signs_in(lines, uri, profile, programs):
    profile(*lines)
    words = ["configure", "export-credentials", "--profile", "work"]
    assert f"`aws {' '.join(words)} --format env`" in fails("scan", uri)
    programs("aws", f"import sys\nassert sys.argv[1:] == {words}\nprint({json.dumps(KEYS)!r})")
    assert rows(uri) == ROWS


def test_a_named_profile_wins_over_the_variables(uri, profile, programs, monkeypatch):
    programs("keys", f"print({json.dumps(KEYS)!r})")
    profile("credential_process = keys")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "access denied" in fails("scan", uri) and rows(uri, storage="profile=work") == ROWS


def test_an_endpoint_in_a_services_section(s3, uri, profile, monkeypatch):
    keys = [f"aws_access_key_id = {KEY}", f"aws_secret_access_key = {SECRET}"]
    services = ["s3 =", f"  endpoint_url = {s3.proxy.url}", "sts =", f"  endpoint_url = {s3.proxy.url}/other"]
    profile(*keys, "services = own", "[services own]", *services)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert rows(uri) == ROWS


class KeyService(web.Handler):
    """A machine's metadata service, or a container's agent. The requests numbered in `server.failing` fail."""

    def do_GET(self):
        self.server.authorizations.append(self.headers.get("Authorization"))
        if next(self.server.numbers) in self.server.failing:
            return self.fail()
        plain = {"/latest/api/token": b"token", "/latest/meta-data/iam/security-credentials/": b"role"}
        self.answer(200, plain.get(self.path, json.dumps(OLD_KEYS).encode()))

    do_PUT = do_GET

    def fail(self):
        if self.server.status:
            self.answer(self.server.status)
        else:
            self.close_connection = True


@pytest.mark.parametrize(
    "variable, failing, status",
    [
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", [0, 1], 500),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", [3, 4], None),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", [5, 6], 404),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", [1, 2], 500),
    ],
)
def test_a_refresh_that_fails_twice(variable, failing, status, uri, profile, serve, monkeypatch):
    service = serve(KeyService, numbers=itertools.count(), failing=failing, status=status)
    profile()
    monkeypatch.setenv(variable, service.url)
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "agent")
    if "METADATA" in variable:
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    assert rows(uri) == ROWS and len(service.authorizations) > max(failing) + 1
    assert set(service.authorizations) == {None if "METADATA" in variable else "agent"}


def test_a_machine_without_a_role(uri, profile, serve, monkeypatch):
    service = serve(KeyService, numbers=itertools.count(), failing=range(1, 99, 2), status=404)
    profile()
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.url)
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    assert "no credentials were found" in fails("scan", uri)
