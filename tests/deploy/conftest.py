"""One stack for all tests of this folder, built and deployed by the SAM CLI. Each test keeps to a stream of its own."""

import json
import signal
import ssl
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.deploy.emulator import ARCHITECTURE, REGION, Emulator

NAME = "sentinel"


class Deployed:
    """Used by people who have only the stack's own managed policies."""

    def __init__(self, emulator, outputs):
        self.emulator, self.outputs = emulator, outputs
        self.reader = self._user("reader", "ReadPolicyArn")
        self.writer = self._user("writer", "ReadPolicyArn", "WritePolicyArn")
        self.notifier = self._user("notifier", "ReadPolicyArn", "NotifyPolicyArn")
        self.operator = self._user(
            "operator", "ReadPolicyArn", "WritePolicyArn", "OperatePolicyArn"
        )
        self._allow_what_ministack_misnames()

    def command(self, user, *words):
        """The words and the environment of a command."""
        env = self.emulator.env | {
            "AWS_ACCESS_KEY_ID": user.access_key,
            "AWS_SECRET_ACCESS_KEY": user.secret_key,
        }
        return [sys.executable, "-m", "deltasync", *words, "--stack", NAME], env

    def cli(self, user, *words, status=0):
        """Returns standard output, or standard error for a command that is meant to fail."""
        command, env = self.command(user, *words)
        done = subprocess.run(
            command, env=env, cwd=self.emulator.folder, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def http(self, user, method, path, body=None):
        """A bare /health would be the emulator's own."""
        api = urlsplit(self.outputs["ApiUrl"])
        url = (
            f"{self.emulator.url}/_aws/execute-api/{api.hostname.partition('.')[0]}{api.path}{path}"
        )
        request = AWSRequest(
            method, url, {"Content-Type": "application/json"}, json.dumps(body) if body else ""
        )
        if user:
            SigV4Auth(user, "execute-api", REGION).add_auth(request)
        options = {
            "verify": ssl.create_default_context(cafile=self.emulator.certificate),
            "trust_env": False,
        }
        return httpx.request(
            method, url, headers=dict(request.headers), content=request.data, timeout=60, **options
        )

    def _allow_what_ministack_misnames(self):
        """It takes every schedule for one of the group `default`, and asks for batch actions that IAM does not have.

        tests/stack holds these calls to the template's real grants.
        """
        iam, batches = (
            self.emulator.client("iam"),
            ["sqs:SendMessageBatch", "sqs:ChangeMessageVisibilityBatch"],
        )
        iam.put_user_policy(
            UserName="operator",
            **_policy("scheduler:*", "arn:aws:scheduler:*:*:schedule/default/*"),
        )
        for role in iam.list_roles()["Roles"]:
            iam.put_role_policy(
                RoleName=role["RoleName"], **_policy(batches, self.outputs["QueueArn"])
            )

    def _user(self, name, *policies):
        iam = self.emulator.client("iam")
        iam.create_user(UserName=name)
        for policy in policies:
            iam.attach_user_policy(UserName=name, PolicyArn=self.outputs[policy])
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return Credentials(key["AccessKeyId"], key["SecretAccessKey"])


def _policy(action, resource):
    document = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": action, "Resource": resource}],
    }
    return {"PolicyName": "ministack", "PolicyDocument": json.dumps(document)}


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # so that the emulator is ended then too
    with Emulator(tmp_path_factory.mktemp("deploy")).running() as running:
        yield running


@pytest.fixture(scope="session")
def stack(emulator):
    built = emulator.build(ARCHITECTURE)
    return Deployed(
        emulator, emulator.deploy(built, NAME, Architecture=ARCHITECTURE, AllowPrivate="127.0.0.1")
    )
