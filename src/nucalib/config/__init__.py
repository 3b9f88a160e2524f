"""A study's settings: config/config.yaml, with the user's changes, checked before any work."""

from nucalib.config.loading import load_config, resolve_config
from nucalib.config.study import Config

__all__ = ["Config", "load_config", "resolve_config"]
