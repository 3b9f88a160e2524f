"""The target `paper`: the figures and tables of Capel et al. (2024)."""
