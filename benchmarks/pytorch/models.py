"""Tiny models from transformers and torch.nn, with seeded weights and inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from torch import nn

Program = tuple[nn.Module, tuple[torch.Tensor, ...]]

_ENCODER = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
_TEXT = _ENCODER | {"vocab_size": 96, "max_position_embeddings": 40, "pad_token_id": 0}
_DECODER = _TEXT | {"num_key_value_heads": 1, "head_dim": 16, "use_cache": False}
_IMAGE = (2, 3, 16, 16)


class FirstOutput(nn.Module):
    def __init__(self, model: nn.Module, keywords: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.model, self.keywords = model, keywords

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        named = dict(zip(self.keywords, inputs, strict=False))
        output = self.model(**named) if named else self.model(*inputs)
        return output if isinstance(output, torch.Tensor) else output[0]


def _input(name: str, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    if name == "attention_mask":
        return (torch.arange(shape[1]) < torch.tensor([[shape[1]], [shape[1] - 3]])).long()
    return torch.randint(3, 96, shape) if name.endswith("ids") else torch.randn(shape).to(dtype)


def _published(name: str, config: dict[str, Any], inputs: dict[str, Any], dtype: torch.dtype) -> Program:
    kind = getattr(transformers, name)
    model = kind._from_config(kind.config_class(**config), dtype=dtype)
    examples = tuple(_input(key, shape, dtype) for key, shape in inputs.items())
    return FirstOutput(model, tuple(inputs)), examples


def _layers(make: Callable[[], nn.Module], shapes: list[tuple[int, ...]], dtype: torch.dtype) -> Program:
    return FirstOutput(make().to(dtype)), tuple(_input("", shape, dtype) for shape in shapes)


_IDS = {"input_ids": (2, 12)}
_PADDED = _IDS | {"attention_mask": (2, 12)}
_PAIR = _IDS | {"decoder_input_ids": (2, 7)}
_PIXELS = {"pixel_values": _IMAGE}
_SEQUENCE_TO_SEQUENCE = {
    "vocab_size": 96,
    "d_model": 32,
    "use_cache": False,
    "pad_token_id": 0,
    **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")},
}
_PUBLISHED: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "RobertaModel": (_TEXT, _PADDED),
    "DebertaV2Model": (_TEXT | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}, _PADDED),
    "T5Model": (
        {"vocab_size": 96, "d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
        | {"use_cache": False},
        _PAIR,
    ),
    "BartModel": (_SEQUENCE_TO_SEQUENCE, _PAIR),
    "WhisperModel": (
        _SEQUENCE_TO_SEQUENCE | {"num_mel_bins": 8, "max_source_positions": 10},
        {"input_features": (2, 8, 20), "decoder_input_ids": (2, 7)},
    ),
    "Qwen3ForCausalLM": (_DECODER, _PADDED),
    "Gemma2ForCausalLM": (_DECODER | {"sliding_window": 5}, _IDS),
    "GPTNeoXForCausalLM": (_TEXT | {"use_cache": False}, _IDS),
    "BloomForCausalLM": (
        {"vocab_size": 96, "hidden_size": 32, "n_layer": 1, "n_head": 2, "use_cache": False},
        _PADDED,
    ),
    "MambaForCausalLM": (
        {"vocab_size": 96, "hidden_size": 16, "state_size": 4, "num_hidden_layers": 1, "use_cache": False},
        {"input_ids": (2, 5)},
    ),
    "ViTModel": (_ENCODER | {"image_size": 16, "patch_size": 4}, _PIXELS),
    "SwinModel": (
        {
            "image_size": 16,
            "patch_size": 2,
            "embed_dim": 8,
            "depths": [2],
            "num_heads": [2],
            "window_size": 4,
        },
        _PIXELS,
    ),
    "ConvNextModel": ({"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1], "patch_size": 2}, _PIXELS),
}


def _convolutional() -> nn.Module:
    first = nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"), nn.BatchNorm2d(8), nn.Hardswish()
    second = nn.MaxPool2d(3, 2, ceil_mode=True), nn.Conv2d(8, 8, 3, groups=4), nn.AdaptiveAvgPool2d(4)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(128, 10), nn.LogSoftmax(-1))


def _upsampling() -> nn.Module:
    first = nn.ConvTranspose2d(3, 8, 4, 2, 1), nn.GroupNorm(2, 8), nn.SiLU(), nn.AvgPool2d(2)
    return nn.Sequential(*first, nn.Upsample(scale_factor=1.5, mode="bilinear"), nn.PixelShuffle(2))


def _audio() -> nn.Module:
    first = nn.Conv1d(4, 16, 5, dilation=2), nn.InstanceNorm1d(16, affine=True), nn.GLU(1), nn.PReLU(8)
    return nn.Sequential(*first, nn.Upsample(scale_factor=2), nn.Softplus())


_LAYERS: dict[str, tuple[Callable[[], nn.Module], list[tuple[int, ...]]]] = {
    "Transformer": (lambda: nn.Transformer(16, 2, 1, 1, 32, batch_first=True), [(2, 9, 16), (2, 5, 16)]),
    "MultiheadAttention": (lambda: nn.MultiheadAttention(16, 4, add_bias_kv=True), [(7, 2, 16)] * 3),
    "GRU": (lambda: nn.GRU(8, 16, bidirectional=True), [(4, 2, 8)]),
    "Bilinear": (lambda: nn.Bilinear(6, 5, 4), [(9, 6), (9, 5)]),
    "convolutional": (_convolutional, [_IMAGE]),
    "upsampling": (_upsampling, [_IMAGE]),
    "audio": (_audio, [(2, 4, 40)]),
}
_MAKERS = {name: partial(_published, name, *given) for name, given in _PUBLISHED.items()} | {
    name: partial(_layers, *given) for name, given in _LAYERS.items()
}
NAMES = tuple(_MAKERS)


def program(name: str, dtype: torch.dtype) -> Program:
    torch.manual_seed(0)
    model, inputs = _MAKERS[name](dtype)
    return model.eval(), inputs
