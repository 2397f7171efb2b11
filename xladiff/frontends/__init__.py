"""What becomes a case: folders, self-checking files, dump folders, Python functions and captured calls."""
