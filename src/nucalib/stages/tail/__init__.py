"""The target `tail`: thresholds out to 5σ for the paper's model."""
