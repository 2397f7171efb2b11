"""Running a case on the releases of jaxlib, to find the one in which its result changed."""
