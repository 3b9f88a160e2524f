"""Settings of the multi-flare stage."""

from nucalib.config.fields import Section


class FlaresConfig(Section):
    pass
