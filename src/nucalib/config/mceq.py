from nucalib.config.fields import Section


class MceqConfig(Section):
    pass
