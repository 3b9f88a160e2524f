"""The density of what is reconstructed of an event, given its true energy and direction."""
