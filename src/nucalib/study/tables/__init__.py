"""Thresholds, rates, coverage and ranks, from the rows of replicates."""
