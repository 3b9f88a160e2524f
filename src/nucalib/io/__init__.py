"""Reading tables and settings, and writing files, output folders and their provenance."""
