"""Figures of one Bayesian fit."""
