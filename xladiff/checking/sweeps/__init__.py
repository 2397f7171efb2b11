"""Many cases on many backends, and their verdicts against those of an earlier sweep."""
