"""One function a figure, from stored results only, and the report that shows them."""
