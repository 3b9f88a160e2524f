"""Each method's result for a replicate, as columns of its row."""
