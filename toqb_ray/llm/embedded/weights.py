"""Fetching the embedded model once, and converting it for CTranslate2 without torch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from toqb_ray.llm.endpoint import EMBEDDED_MODEL
from toqb_ray.llm.hub import kept_model, model_files


def ensure_model() -> Path:
    """The folder of the converted model. Needs the network only the first time."""
    return kept_model(f"{EMBEDDED_MODEL.partition('/')[2]}-int8", lambda target: _convert(download(), target))


def download() -> Path:
    return model_files(EMBEDDED_MODEL, ["config.json", "tokenizer.json", "model.safetensors"], "269 MB")


def read_weights(source: Path) -> dict[str, Any]:
    import safetensors

    # A bfloat16 is the upper half of a float32.
    return {
        name: (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16)
        .view(np.float32)
        .reshape(tensor["shape"])
        for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes())
    }


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.specs import Activation, TransformerDecoderModelSpec

    config, weights = json.loads((source / "config.json").read_bytes()), read_weights(source)

    def weight(name: str) -> Any:
        return weights.pop(f"model.{name}.weight")

    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config["num_key_value_heads"],
        rotary_base=config["rope_theta"],
        rotary_dim=0,
        rotary_interleave=False,
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = decoder.projection.weight = weight("embed_tokens")
    decoder.layer_norm.gamma = weight("norm")
    for number, layer in enumerate(decoder.layer):
        at, attention, ffn = f"layers.{number}", layer.self_attention, layer.ffn
        attention.layer_norm.gamma = weight(f"{at}.input_layernorm")
        attention.linear[0].weight = np.concatenate([weight(f"{at}.self_attn.{part}_proj") for part in "qkv"])
        attention.linear[1].weight = weight(f"{at}.self_attn.o_proj")
        ffn.layer_norm.gamma = weight(f"{at}.post_attention_layernorm")
        for linear, part in [(ffn.linear_0, "gate"), (ffn.linear_0_noact, "up"), (ffn.linear_1, "down")]:
            linear.weight = weight(f"{at}.mlp.{part}_proj")

    ids = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    spec.register_vocabulary(tokens)
    spec.config.bos_token, spec.config.eos_token = (
        tokens[config["bos_token_id"]],
        tokens[config["eos_token_id"]],
    )
    spec.config.unk_token = tokens[0]
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)
