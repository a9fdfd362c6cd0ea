"""The wire between botocore and moto: it records every request, and injects faults below botocore's own retries."""

import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from botocore.awsrequest import AWSResponse
from botocore.exceptions import ReadTimeoutError
from moto.core.botocore_stubber import MockRawResponse


@dataclass
class Call:
    caller: str  # the access key, which for a function is its logical id
    service: str
    operation: str
    url: str
    body: bytes = field(repr=False)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def path(self):
        return unquote(urlsplit(self.url).path)


@dataclass
class Fault:
    operation: str
    effect: object
    after: bool
    times: float
    when: object
    fired: int = 0


def reply(status, body, headers=None):
    """An effect: answer with this JSON or XML instead."""
    content = body if isinstance(body, str) else json.dumps(body)
    return lambda call: AWSResponse(call.url, status, headers or {}, MockRawResponse(content))


def error(code, status=400, **fields):
    """An effect: answer with a service's error."""

    def effect(call):
        xml = f"<Error><Code>{code}</Code><Message>injected</Message></Error>"
        return reply(
            status,
            xml if call.service == "s3" else {"__type": code, "message": "injected", **fields},
        )(call)

    return effect


def cancelled(*reasons):
    return error(
        "TransactionCanceledException", CancellationReasons=[{"Code": reason} for reason in reasons]
    )


def timeout(call):
    """An effect: no reply comes."""
    raise ReadTimeoutError(endpoint_url=call.url)


class Wire:
    """An effect is a function of the Call. It may raise, return a response, or just act and return None."""

    def __init__(self, serve):
        self.calls, self.faults = [], []
        self.stand_ins = {}  # effects by operation, for what moto does only with Docker or more packages
        self._serve = serve
        self._books = threading.Lock()
        self._moto = threading.RLock()  # moto's conditional writes are not atomic under threads

    def before(self, operation, effect, *, times=1, when=lambda call: True):
        """Strike before the call takes effect."""
        self.faults.append(Fault(operation, effect, False, times, when))
        return self.faults[-1]

    def after(self, operation, effect, *, times=1, when=lambda call: True):
        """Strike once the call has taken effect."""
        self.faults.append(Fault(operation, effect, True, times, when))
        return self.faults[-1]

    def counts(self):
        return Counter(f"{call.service}.{call.operation}" for call in self.calls)

    def __call__(self, event_name, request, **kwargs):
        call = _describe(event_name, request)
        self.calls.append(call)
        if early := self._strike(call, after=False):
            return early
        if call.operation in self.stand_ins:
            response = self.stand_ins[call.operation](call)
        else:
            with self._moto:
                response = self._serve(event_name, request, **kwargs)
        assert response is not None, (
            f"moto does not serve {call.url}, and no test may reach the network"
        )
        return self._strike(call, after=True) or response

    def _strike(self, call, after):
        with self._books:
            armed = (
                f
                for f in self.faults
                if (f.operation, f.after) == (call.operation, after) and f.fired < f.times
            )
            if not (fault := next((fault for fault in armed if fault.when(call)), None)):
                return None
            fault.fired += 1
        return fault.effect(call)


def _describe(event_name, request):
    _, service, operation = event_name.split(".")
    signature = request.headers["Authorization"]
    caller = re.search(
        r"Credential=([^/]+)", signature if isinstance(signature, str) else signature.decode()
    )[1]
    body = request.body or b""
    if hasattr(body, "read"):
        body = body.read()
        request.body.seek(0)
    return Call(
        caller, service, operation, request.url, body.encode() if isinstance(body, str) else body
    )
