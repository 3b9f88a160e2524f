"""The likelihood-ratio search for steady sources: `nucalib llh`."""
