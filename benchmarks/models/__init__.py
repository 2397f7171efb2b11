"""Float models in plain jax, with bugs to plant in them. `python -m benchmarks.models` writes their cases."""

from collections.abc import Callable

from benchmarks.models.convolutions import convnet
from benchmarks.models.decoding import greedy_decode, sampled_decode
from benchmarks.models.model import Model
from benchmarks.models.pretrained import distilgpt2, minilm, resnet18
from benchmarks.models.recurrence import lstm
from benchmarks.models.training import training_step
from benchmarks.models.transformers import transformer

# Each takes the float type first, and then its sizes by keyword.
FAMILIES: dict[str, Callable[..., Model]] = {
    "transformer": transformer,
    "convnet": convnet,
    "lstm": lstm,
    "training-step": training_step,
    "greedy-decode": greedy_decode,
    "sampled-decode": sampled_decode,
}
PRETRAINED: dict[str, Callable[..., Model]] = {
    "minilm": minilm,
    "distilgpt2": distilgpt2,
    "resnet18": resnet18,
}
