"""An analysis on many skies: scenarios, batches and their tables."""
