"""What each op means: its traits, its value, and how far a right result may be from that value."""
