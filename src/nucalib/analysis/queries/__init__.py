"""What a command is asked, from its options or from Python."""
