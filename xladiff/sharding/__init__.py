"""Partitioned programs: editing their shardings, and rewriting them for one device."""
