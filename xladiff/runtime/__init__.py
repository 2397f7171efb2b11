"""Worker processes and what they do: timeouts, memory limits, the executable cache, Dask."""
