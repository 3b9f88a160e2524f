"""The ways to analyse a sky."""
