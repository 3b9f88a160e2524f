"""Ensembles of joint fits of a population."""
