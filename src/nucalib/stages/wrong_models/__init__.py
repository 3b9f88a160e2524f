"""The target `wrong_models`: fits whose assumptions are false."""
