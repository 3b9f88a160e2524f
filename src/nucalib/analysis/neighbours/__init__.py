"""Sources that lie close enough to be mistaken for each other."""
