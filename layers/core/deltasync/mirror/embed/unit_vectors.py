"""Vectors are kept at length 1, so that their dot product is their cosine."""

import numpy as np
from numpy.typing import ArrayLike

from deltasync.errors import InvalidRequest
from deltasync.mirror.embed.models import Vector


def unit_vectors(rows: ArrayLike) -> list[Vector]:
    """Scale each row to length 1. A row of zeros stays as it is."""
    matrix = np.asarray(rows, dtype=np.float64)
    if not np.isfinite(matrix).all():
        raise InvalidRequest("the model gave a vector with values that are not numbers")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    scaled: list[Vector] = (matrix / np.where(lengths > 0, lengths, 1)).tolist()
    return scaled
