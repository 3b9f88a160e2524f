"""The multi-flare search: `nucalib flares`."""
