"""The default embedding model. Tests never download it: `python -m tests.support.models` does."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_CACHE  # read now, since some tests replace HOME

from deltasync.mirror.embed.models import DEFAULT_MODEL, ModelChoice, load_model
from tests.support.needs import need


def default_model_folder():
    """Return its folder in the Hugging Face cache, or skip the test."""
    weights = try_to_load_from_cache(DEFAULT_MODEL, "onnx/model.onnx", HF_HUB_CACHE)
    need(isinstance(weights, str), f"{DEFAULT_MODEL}: .venv/bin/python -m tests.support.models")
    return Path(weights).parents[1]


if __name__ == "__main__":
    load_model(ModelChoice(DEFAULT_MODEL, None))
