"""The published layouts of events and responses, and their converted copies."""
