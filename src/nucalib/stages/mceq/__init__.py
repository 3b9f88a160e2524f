"""The target `mceq`: the atmospheric flux from the cascade equations."""
