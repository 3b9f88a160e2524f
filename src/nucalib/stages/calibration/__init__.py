"""The target `calibration`: thresholds, power and coverage of each method."""
