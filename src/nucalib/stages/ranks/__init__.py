"""The target `ranks`: simulation-based calibration of the posterior."""
