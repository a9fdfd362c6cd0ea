from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from aws_lambda_powertools.utilities.parameters import base

from deltasync.aws.secrets import CACHE_S, AwsSecrets
from deltasync.errors import SourceError
from tests.support.aws import client
from tests.support.aws_wire import error


@pytest.fixture
def secrets(wire):
    client("secretsmanager").create_secret(Name="deltasync/s/A", SecretString="one")
    client("ssm").put_parameter(Name="/deltasync/s/B", Value="two", Type="SecureString")
    wire.calls.clear()
    return AwsSecrets(client, "s", "A=a.example, A=*.a.example,B=b.example,C=c.example")


def test_a_secret_comes_from_either_service(secrets):
    assert [secrets.reveal("A", "a.example"), secrets.reveal("A", "x.a.example")] == ["one", "one"]
    assert secrets.reveal("B", "b.example") == "two"


@pytest.mark.parametrize(
    ("name", "host"), [("A", "b.example"), ("A", "a.example.org"), ("D", "a.example")]
)
def test_an_unbound_secret_is_not_even_read(secrets, wire, name, host):
    with pytest.raises(SourceError, match="SecretHosts") as raised:
        secrets.reveal(name, host)
    assert (raised.value.reason, wire.calls) == ("secret_unbound", [])


def test_a_missing_secret_says_where_to_put_it(secrets):
    with pytest.raises(SourceError, match="/deltasync/s/C"):
        secrets.reveal("C", "c.example")


def test_a_rotation_is_seen_once_the_cache_expires(secrets, monkeypatch):
    secrets.reveal("A", "a.example")
    client("secretsmanager").put_secret_value(SecretId="deltasync/s/A", SecretString="new")
    assert secrets.reveal("A", "a.example") == "one"
    later = datetime.now() + timedelta(seconds=CACHE_S + 1)
    monkeypatch.setattr(base, "datetime", SimpleNamespace(now=lambda: later))
    assert secrets.reveal("A", "a.example") == "new"


def test_an_outage_is_transient_and_is_not_cached(secrets, wire):
    wire.before("GetSecretValue", error("DecryptionFailure"))
    with pytest.raises(SourceError) as raised:
        secrets.reveal("A", "a.example")
    assert (raised.value.transient, secrets.reveal("A", "a.example")) == (True, "one")


def test_a_denial_by_secrets_manager_matters_only_if_there_is_no_parameter(secrets, wire):
    wire.before("GetSecretValue", error("AccessDeniedException"), times=2)
    assert secrets.reveal("B", "b.example") == "two"
    with pytest.raises(SourceError, match="AccessDeniedException"):
        secrets.reveal("A", "a.example")


@pytest.mark.parametrize(("name", "value"), [("B", "two"), ("C", None)])
def test_the_absence_of_a_secret_is_cached(secrets, wire, name, value):
    assert [secrets.value(f"deltasync/s/{name}") for _ in range(3)] == [value] * 3
    assert [call.operation for call in wire.calls] == ["GetSecretValue", "GetParameter"]
