"""The multi-flare search."""
