"""How fast a backend is, always together with whether it is right."""
