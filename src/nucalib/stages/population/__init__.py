"""The chapter on populations drawn with popsynth."""
