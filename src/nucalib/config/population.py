from nucalib.config.fields import Section


class PopulationConfig(Section):
    pass
