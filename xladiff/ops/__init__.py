"""What each op means. Each has one `OpDef`, in the `OPS` of a module in one of the folders here."""
