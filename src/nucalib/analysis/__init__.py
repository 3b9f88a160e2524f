"""What the methods share on real events: null skies, neighbours and p-values."""
