"""Keeps a model loaded, and makes sure that it is the one that a mirror's vectors came from."""

import threading
from operator import mul

from deltasync.errors import InvalidRequest
from deltasync.mirror.embed.models import Embedder, ModelChoice, Vector, load_model
from deltasync.mirror.embed.vector_table import SavedModel

_SAMPLE_TEXT = "How do I install it?"
_SAME_MODEL_COSINE = 0.99  # processors round differently


class LoadedModel:
    """Holds the model that was last asked for. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._loaded: tuple[ModelChoice, Embedder] | None = None
        self._checked: SavedModel | None = None

    def sample(self, choice: ModelChoice) -> SavedModel:
        """Embed the fixed text, which shows that the model works and how long its vectors are."""
        [vector] = self._load(choice).embed([_SAMPLE_TEXT])
        return SavedModel(choice, vector)

    def matching(self, saved: SavedModel) -> Embedder:
        """Return a mirror's model. Raises if its files have become another model's."""
        with self._lock:
            model = self._load(saved.choice)
            # An endpoint would charge for the check, and double the wait for a search.
            if model.is_local and self._checked != saved:
                if not is_same_model(saved, self.sample(saved.choice)):
                    raise _changed(saved)
                self._checked = saved
            return model

    def _load(self, choice: ModelChoice) -> Embedder:
        with self._lock:
            is_loaded = self._loaded and self._loaded[0] == choice
            if not self._loaded or not is_loaded:
                self._loaded = (choice, load_model(choice))
            return self._loaded[1]


def is_same_model(saved: SavedModel, other: SavedModel) -> bool:
    if saved.choice != other.choice or len(saved.sample) != len(other.sample):
        return False
    cosine: float = sum(map(mul, saved.sample, other.sample))
    return cosine >= _SAME_MODEL_COSINE or saved.sample == other.sample


def check_dimensions(saved: SavedModel, vector: Vector) -> None:
    if len(vector) != len(saved.sample):
        raise _changed(saved)


def _changed(saved: SavedModel) -> InvalidRequest:
    return InvalidRequest(
        f"{saved.choice} is no longer the model that made the mirror's vectors: "
        "put that one back, or embed everything again with `deltasync mirror --rebuild`"
    )
