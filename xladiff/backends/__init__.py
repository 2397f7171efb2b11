"""The compilers, behind one protocol. They run in workers."""
