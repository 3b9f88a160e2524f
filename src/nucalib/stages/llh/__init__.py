"""The target `llh`: the likelihood ratio's sensitivity, and its fits of the paper's sky."""
