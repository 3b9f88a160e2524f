from nucalib.config.fields import Section


class TracksConfig(Section):
    pass
