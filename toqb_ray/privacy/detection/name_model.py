"""A BERT that tells people from places and companies, in any letter case. It runs on CTranslate2, in 8 bits."""

import json
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from toqb_ray.llm.hub import kept_model, model_files

MODEL = "dslim/bert-base-NER-uncased"
PERSON, OTHER, NOTHING = "p", "o", "-"
"""A word's tag: it names a person, it names something else, or it is no name."""

Phrase = tuple[str, ...]

_PERSON_THRESHOLD = 0.3
"""Low, since missing a name costs more than replacing a word needlessly."""
_MOST_PIECES_A_WORD = 8
_PHRASES_AT_ONCE = 16


def ensure_model() -> Path:
    """The folder of the converted model. Needs the network only the first time."""
    return kept_model(f"{MODEL.partition('/')[2]}-int8", _convert)


def tag(phrases: Sequence[Phrase]) -> list[str]:
    """For each phrase, a tag a word."""
    if not phrases:
        return []
    import numpy as np

    tokenizer, encoder, head = _load()
    words = {
        word: tokenizer.encode(word).ids[:_MOST_PIECES_A_WORD] or [head["unknown"]] for word in set().union(*phrases)
    }
    ids = [[head["start"], *(piece for word in one for piece in words[word]), head["end"]] for one in phrases]
    tags = [""] * len(phrases)
    by_length = sorted(range(len(phrases)), key=lambda at: len(ids[at]))  # so that little is padding
    for start in range(0, len(phrases), _PHRASES_AT_ONCE):
        batch = by_length[start : start + _PHRASES_AT_ONCE]
        hidden = encoder.forward_batch([[int(piece) for piece in ids[at]] for at in batch]).last_hidden_state
        scores = np.exp(np.array(hidden) @ head["weight"].T + head["bias"])
        person, nothing = (scores @ head[name] / scores.sum(-1) for name in ("person", "nothing"))
        rows = np.where(person >= _PERSON_THRESHOLD, PERSON, np.where(nothing >= 0.5, NOTHING, OTHER))
        for at, row in zip(batch, rows, strict=True):
            tags[at] = "".join(row[np.cumsum([1, *(len(words[word]) for word in phrases[at][:-1])])])
    return tags


@cache
def _load() -> tuple[Any, Any, dict[str, Any]]:
    import ctranslate2
    import numpy as np
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    folder = ensure_model()
    tokenizer = Tokenizer(models.WordPiece(folder / "vocab.txt"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return tokenizer.compile(), ctranslate2.Encoder(str(folder)), dict(np.load(folder / "head.npz"))


def _convert(target: Path) -> None:
    import numpy as np
    from ctranslate2 import specs
    from safetensors.numpy import load_file

    source = model_files(MODEL, ["config.json", "vocab.txt", "model.safetensors"], "438 MB, to find people's names")
    config, weights = json.loads((source / "config.json").read_bytes()), load_file(source / "model.safetensors")

    def joined(*names: str) -> tuple[Any, ...]:
        return tuple(np.concatenate([weights[f"bert.{name}.{part}"] for name in names]) for part in ("weight", "bias"))

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    words, types, positions = (
        weights[f"bert.embeddings.{name}_embeddings.weight"] for name in ("word", "token_type", "position")
    )
    encoder.embeddings[0].weight, encoder.position_encodings.encodings = words, positions + types[0]
    encoder.layernorm_embedding.gamma, encoder.layernorm_embedding.beta = joined("embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at, attention, ffn = f"encoder.layer.{number}", layer.self_attention, layer.ffn
        for linear, names in [
            (attention.linear[0], [f"attention.self.{part}" for part in ("query", "key", "value")]),
            (attention.linear[1], ["attention.output.dense"]),
            (ffn.linear_0, ["intermediate.dense"]),
            (ffn.linear_1, ["output.dense"]),
        ]:
            linear.weight, linear.bias = joined(*(f"{at}.{name}" for name in names))
        attention.layer_norm.gamma, attention.layer_norm.beta = joined(f"{at}.attention.output.LayerNorm")
        ffn.layer_norm.gamma, ffn.layer_norm.beta = joined(f"{at}.output.LayerNorm")

    tokens = (source / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(tokens)
    spec.config.unk_token, spec.config.layer_norm_epsilon = "[UNK]", config["layer_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copy(source / "vocab.txt", target)
    labels = [config["id2label"][str(number)] for number in range(config["num_labels"])]
    np.savez(
        target / "head.npz",
        weight=weights["classifier.weight"],
        bias=weights["classifier.bias"],
        person=[label.endswith("PER") for label in labels],
        nothing=[label == "O" for label in labels],
        start=tokens.index("[CLS]"),
        end=tokens.index("[SEP]"),
        unknown=tokens.index("[UNK]"),
    )
