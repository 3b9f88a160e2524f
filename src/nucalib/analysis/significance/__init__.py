"""P-values from scrambles: counted, and importance-sampled in the far tail."""
