"""A published model's weights, read by their names there, or random ones of the same shapes."""

from typing import Any

import numpy as np
from safetensors import safe_open

from benchmarks.models.model import Draws, Tensor, Tree


class DownloadFailed(Exception):
    pass


class Checkpoint:
    def __init__(self, repository: str, dtype: Any, random: bool) -> None:
        self._draws = Draws(dtype, 0)
        self._file = None if random else safe_open(_download(repository), "np")

    def read(self, name: str, *shape: int, mean: float = 0.0, deviation: float = 0.05) -> Tensor:
        """`mean` and `deviation` are those of the random stand-in."""
        if self._file is None:
            return self._draws.normal(*shape, mean=mean, deviation=deviation)
        return self._file.get_tensor(name).reshape(shape).astype(self._draws.dtype, copy=False)

    def norm(self, name: str, width: int) -> Tree:
        return {"w": self.read(f"{name}.weight", width, mean=1), "b": self.read(f"{name}.bias", width)}

    def dense(self, name: str, inputs: int, outputs: int, transposed: bool = True) -> Tree:
        shape = (outputs, inputs) if transposed else (inputs, outputs)
        weights = self.read(f"{name}.weight", *shape, deviation=inputs**-0.5)
        return {
            "w": np.ascontiguousarray(weights.T if transposed else weights),
            "b": self.read(f"{name}.bias", outputs),
        }

    def convolution(self, name: str, norm: str, side: int, inputs: int, outputs: int) -> Tree:
        shape = (outputs, inputs, side, side)
        kernel = self.read(f"{name}.weight", *shape, deviation=(inputs * side * side) ** -0.5)
        statistics = {
            "mean": self.read(f"{norm}.running_mean", outputs),
            "variance": self.read(f"{norm}.running_var", outputs, mean=1),
        }
        return {
            "kernel": np.ascontiguousarray(kernel.transpose(2, 3, 1, 0)),
            "norm": self.norm(norm, outputs) | statistics,
        }


def _download(repository: str) -> str:
    try:
        from huggingface_hub import hf_hub_download

        return hf_hub_download(repository, "model.safetensors")
    except (ImportError, OSError) as error:
        raise DownloadFailed(f"cannot download {repository}: {error}") from error
