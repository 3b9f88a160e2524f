"""The background's density, estimated from the events themselves."""
