"""A user's own method: a function in a file, or a Stan program. See docs/extending.md."""
