"""What a database must offer to hold a mirror with vectors, and to search it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

from deltasync.mirror.embed.vector_table import VectorTable
from deltasync.mirror.query.ranking import Ranker
from deltasync.mirror.table import MirrorTable


class Database(ABC):
    """The place of one mirror. It holds no connection, and threads may share it."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[MirrorTable]:
        """Begin a transaction that shuts out the table's other mirrors."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[MirrorTable]:
        """Begin a transaction in which all queries see one cursor."""

    @abstractmethod
    def vectors(self, table: MirrorTable) -> VectorTable: ...

    @abstractmethod
    def ranker(self, table: MirrorTable, sources: list[str]) -> Ranker: ...
