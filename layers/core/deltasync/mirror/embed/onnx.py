"""A sentence-embedding model that runs in this process, from a folder or from Hugging Face."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import errors, snapshot_download
from tokenizers import Tokenizer, Truncation

from deltasync.errors import InvalidRequest, StoreUnavailable
from deltasync.mirror.embed.models import DEFAULT_MODEL, Vector
from deltasync.mirror.embed.unit_vectors import unit_vectors

# Many exports state only how much the network can take, which is more than it was trained on.
_UNSTATED_WINDOW_TOKENS = 256
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_FILES = [
    *_WEIGHTS,
    *(f"{weights}_data" for weights in _WEIGHTS),
    "tokenizer.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
]
_POOLED_OUTPUT = "sentence_embedding"


class OnnxModel:
    """Reads its window, pooling and prompts from the settings that Sentence Transformers saves with a model."""

    is_local = True

    def __init__(self, name: str, window_tokens: int | None) -> None:
        folder = Path(name) if Path(name).is_absolute() else _from_hub(name)
        weights = _weights_in(folder)
        if weights is None:
            raise InvalidRequest(
                f"the model {name} needs tokenizer.json, and model.onnx or onnx/model.onnx: "
                f"choose an ONNX export, such as {DEFAULT_MODEL}"
            )
        self._name = name
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the cores from the database.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
            self._session = onnxruntime.InferenceSession(
                weights, options, providers=["CPUExecutionProvider"]
            )
            self._pooling = _settings(folder / "1_Pooling/config.json")
            prompts = _settings(folder / "config_sentence_transformers.json").get("prompts") or {}
            self.window_tokens = _window(folder, window_tokens)
        except InvalidRequest:
            raise
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise InvalidRequest(f"the model {name} cannot be loaded: {error}") from None
        self._query_prompt: str = prompts.get("query") or ""
        self._text_prompt: str = prompts.get("document") or prompts.get("passage") or ""

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(self._text_prompt + text, padding=None, truncation=None))

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        # One text a run needs no padding, and on a CPU a batch is no faster.
        return [self._run(self._text_prompt + text) for text in texts]

    def embed_query(self, query: str) -> Vector:
        return self._run(self._query_prompt + query)

    def _run(self, text: str) -> Vector:
        window = Truncation(max_length=self.window_tokens)  # only a query can be longer
        tokens = self._tokenizer.encode(text, padding=None, truncation=window)
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
            "position_ids": range(len(tokens)),
        }
        outputs = [output.name for output in self._session.get_outputs()]
        wanted = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
        inputs = {
            each.name: np.array([known[each.name]], dtype=np.int64)
            for each in self._session.get_inputs()
            if each.name in known
        }
        try:
            [[states]] = self._session.run([wanted], inputs)
        except Exception as error:
            raise InvalidRequest(f"the model {self._name} cannot embed text: {error}") from None
        return unit_vectors([self._pooled(states)])[0]

    def _pooled(self, states: Any) -> Any:
        """Reduce the vectors of a text's tokens to one, unless the network has done so."""
        if states.ndim == 1:
            return states
        mode = self._pooling.get("pooling_mode")
        if mode == "cls" or self._pooling.get("pooling_mode_cls_token"):
            return states[0]
        if mode == "lasttoken" or self._pooling.get("pooling_mode_lasttoken"):
            return states[-1]
        if mode == "max" or self._pooling.get("pooling_mode_max_tokens"):
            return states.max(axis=0)
        return states.mean(axis=0)


def _from_hub(name: str) -> Path:
    """Return the folder of a Hugging Face model. Once it is in the cache, no request is made."""
    with suppress(OSError, ValueError):
        cached = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if _weights_in(cached):
            return cached
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InvalidRequest(
            f"{name} is neither a folder nor a model on Hugging Face that you may read: "
            f"give a name such as {DEFAULT_MODEL}, or openai:NAME for an endpoint"
        ) from None
    except Exception as error:  # the hub's client also lets those of its HTTP library through
        reason = str(error).partition("\n")[0]
        raise StoreUnavailable(f"the model {name} could not be downloaded: {reason}") from None


def _weights_in(folder: Path) -> Path | None:
    """Return the network's file, if the folder has both it and a tokenizer."""
    if not (folder / "tokenizer.json").is_file():
        return None
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _window(folder: Path, chosen: int | None) -> int:
    most = _settings(folder / "tokenizer_config.json").get("model_max_length")
    if chosen and most and chosen > most:
        raise InvalidRequest(f"the model takes at most {most} tokens: choose a smaller window")
    stated = _settings(folder / "sentence_bert_config.json").get("max_seq_length")
    window = chosen or stated or _UNSTATED_WINDOW_TOKENS
    return int(min(window, most or window))


def _settings(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}
