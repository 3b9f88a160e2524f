from nucalib.config.fields import Section


class WholeSkyConfig(Section):
    pass
