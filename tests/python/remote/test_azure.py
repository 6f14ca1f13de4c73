"""Azure, on Azurite. Azure's own client writes and reads beside us."""

import datetime
import uuid

import any_store
import emulators
import pytest
from azure.storage.blob import ContainerClient, generate_container_sas
from emulators import AZURE_ACCOUNT, AZURE_KEY
from support import fails, json_lines, rows, stook, write

ROWS = [{"text": "a"}]
WRONG_KEY = "d3Jvbmcta2V5"


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with emulators.azurite(tmp_path_factory.mktemp("azurite")) as url:
        yield f"{url}/{AZURE_ACCOUNT}"


def connection_string(endpoint, key=AZURE_KEY):
    return f"DefaultEndpointsProtocol=http;AccountName={AZURE_ACCOUNT};AccountKey={key};BlobEndpoint={endpoint};"


@pytest.fixture
def box(endpoint, own_environment, monkeypatch):
    """A new container that holds `a.jsonl`."""
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection_string(endpoint))
    with ContainerClient.from_connection_string(connection_string(endpoint), uuid.uuid4().hex) as container:
        container.create_container()
        container.upload_blob("a.jsonl", json_lines(["a"]))
        container.uri = f"az://{container.container_name}"
        yield container


@pytest.mark.parametrize("check", any_store.CHECKS, ids=lambda check: check.__name__)
def test_reading_and_writing(check, box, tmp_path):
    check(f"{box.uri}/folder", tmp_path)


def test_azures_client_reads_what_we_write(box, tmp_path):
    stook("scan", write(tmp_path / "b.jsonl", json_lines(["b"])), output=f"{box.uri}/é +%20.csv")
    assert box.download_blob("é +%20.csv").readall() == b"text\nb\n"
    assert rows(box.uri, format="csv") == [{"text": "b"}]


@pytest.mark.parametrize("names", [("ACCOUNT_NAME", "ACCOUNT_KEY"), ("ACCOUNT", "KEY")])
@pytest.mark.parametrize("account", [AZURE_ACCOUNT, "another"])
def test_an_account_in_the_variables_wins_over_the_string(names, account, box, endpoint, monkeypatch):
    monkeypatch.setenv(
        "AZURE_STORAGE_CONNECTION_STRING", f"AccountName={account};AccountKey={WRONG_KEY};BlobEndpoint={endpoint}"
    )
    for name, value in zip([*names, "ENDPOINT"], [AZURE_ACCOUNT, AZURE_KEY, endpoint], strict=True):
        monkeypatch.setenv(f"AZURE_STORAGE_{name}", value)
    assert rows(box.uri) == ROWS


def test_the_option_wins_over_the_variables(box, endpoint, monkeypatch):
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=1)
    token = generate_container_sas(AZURE_ACCOUNT, box.container_name, AZURE_KEY, permission="rl", expiry=expiry)
    assert rows(f"abfss://{box.container_name}@{AZURE_ACCOUNT}.dfs.core.windows.net/a.jsonl") == ROWS
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection_string(endpoint, WRONG_KEY))
    message = fails("scan", box.uri)
    assert "access denied" in message and WRONG_KEY not in message
    for storage in [
        f"account_key={AZURE_KEY}",
        f"sas_token={token}",
        f"connection_string=BlobEndpoint={endpoint};SharedAccessSignature={token}",
    ]:
        assert rows(box.uri, storage=storage) == ROWS


def test_errors(box, monkeypatch):
    assert "no such bucket" in fails("scan", "az://nothing/a.jsonl")
    stook("info", box.uri, output=f"{box.uri}/_plans/plan.json")
    box.upload_blob("a.jsonl", json_lines(["b"]), overwrite=True)
    assert "changed" in fails("scan", f"{box.uri}/_plans/plan.json")
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"AccountKey={AZURE_KEY}")
    message = fails("scan", box.uri, code=2)
    assert "AZURE_STORAGE_CONNECTION_STRING" in message and AZURE_KEY not in message
