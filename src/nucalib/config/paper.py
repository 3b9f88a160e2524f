from nucalib.config.fields import Section


class PaperConfig(Section):
    pass
