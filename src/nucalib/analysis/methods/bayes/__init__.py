"""The hierarchical Bayesian fit: `nucalib fit`."""
