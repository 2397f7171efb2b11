"""A conformance table as text, Markdown, JSON and a page."""
