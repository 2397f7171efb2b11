"""PyTorch programs as StableHLO. Only `recognition` and `tensors` can be imported without PyTorch."""
