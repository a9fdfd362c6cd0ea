"""Runs in a deployed stack, reached with the caller's AWS credentials."""

from deltasync.client.backend import Backend
from deltasync.client.stack import Stack
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.storage.ports import Store


class Deployed(Backend):
    def __init__(self, name: str) -> None:
        self._stack = Stack(name)

    @property
    def store(self) -> Store:
        return self._stack.store

    def start(self, request: Request) -> Result:
        return self._stack.start(request)

    def close(self) -> None:
        """boto3 closes its connections when its clients are collected."""
