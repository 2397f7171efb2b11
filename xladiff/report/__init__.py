"""Results as text, JSON, JUnit XML, HTML and bug reports."""
