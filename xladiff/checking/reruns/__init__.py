"""A capture against another run of its command."""
