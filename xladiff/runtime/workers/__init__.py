"""Worker processes: how they start, what they can be asked, and how the parent talks to them."""
