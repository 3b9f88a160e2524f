"""What each command prints and its page repeats, with the conclusion first."""
