from nucalib.config.fields import Section


class LlhConfig(Section):
    pass
