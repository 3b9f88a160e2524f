"""The target `tracks`: the study of track reconstruction."""
