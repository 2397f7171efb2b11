"""The code that runs inside a captured process.

That process may have another jax, and no xladiff. So this package imports only itself, jax and NumPy, and
`startup/sitecustomize.py` loads it under a name of its own.
"""
