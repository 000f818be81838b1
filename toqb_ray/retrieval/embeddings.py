"""Similarity by meaning: the cosine of sentence embeddings."""

import os
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toqb_ray.errors import UsageError
from toqb_ray.llm.hub import kept_model, model_files

MODEL = "Xenova/all-MiniLM-L6-v2"

_FILES = ["tokenizer.json", "onnx/model.onnx"]
_MAX_TOKENS = 256


class EmbeddingScorer:
    def __init__(self, texts: Sequence[str]) -> None:
        self._vectors = np.stack([_embedded(text) for text in texts])

    def similarity(self, text: str) -> NDArray[np.float32]:
        """Rounded, so that processors which differ in the last digits rank alike."""
        return np.round(self._vectors @ _embedded(text), 3)


def _embedded(text: str) -> NDArray[np.float32]:
    tokenizer, session = _model()
    ids = tokenizer.encode(text).ids
    tokens = np.array([ids[: _MAX_TOKENS - 1] + ids[-1:] if len(ids) > _MAX_TOKENS else ids])
    inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
    vector: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(axis=0)
    return vector / np.linalg.norm(vector) * np.float32(bool(text))


def ensure_model() -> Path:
    def copy(target: Path) -> None:
        source = model_files(MODEL, _FILES, "91 MB")
        for name in _FILES:
            shutil.copy(source / name, target)

    return kept_model(MODEL.partition("/")[2], copy)


@cache
def _model() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to its maker from the moment of its import
    try:
        import onnxruntime
    except ImportError:
        raise UsageError("`scorer: embeddings` needs toqb-ray's `embeddings` extra. Install it.") from None
    from tokenizers import Tokenizer

    folder = ensure_model()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile(), onnxruntime.InferenceSession(folder / "model.onnx")
