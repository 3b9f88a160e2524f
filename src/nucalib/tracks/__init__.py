"""Muon tracks from the hits of optical modules: fits, and the odds that a track goes up."""
