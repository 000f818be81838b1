"""Likeness by meaning: the cosine of sentence embeddings."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toqb_ray.errors import UsageError

MODEL = "Xenova/all-MiniLM-L6-v2"

_MOST_TOKENS = 256


class Embeddings:
    def __init__(self, texts: Sequence[str]) -> None:
        self._vectors = np.stack([_embedded(text) for text in texts])

    def likeness(self, text: str) -> NDArray[np.float32]:
        """Rounded, so that processors which differ in the last digits rank alike."""
        return np.round(self._vectors @ _embedded(text), 3)


def _embedded(text: str) -> NDArray[np.float32]:
    tokenizer, session = _model()
    ids = tokenizer.encode(text).ids
    tokens = np.array([ids[: _MOST_TOKENS - 1] + ids[-1:] if len(ids) > _MOST_TOKENS else ids])
    inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
    vector: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(axis=0)
    return vector / np.linalg.norm(vector) * np.float32(bool(text))


@cache
def _model() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to its maker from the moment of its import
    try:
        import onnxruntime
        from tokenizers import Tokenizer

        from toqb_ray.llm.hub import model_files
    except ImportError:
        raise UsageError("`scorer: embeddings` needs toqb-ray's `embeddings` extra. Install it.") from None
    folder = model_files(MODEL, ["tokenizer.json", "onnx/model.onnx"], "91 MB")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile(), onnxruntime.InferenceSession(folder / "onnx/model.onnx")


if __name__ == "__main__":
    _model()
