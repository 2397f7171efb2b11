"""What is known of a compiled program: its module, signature, origin, platform and settings."""
