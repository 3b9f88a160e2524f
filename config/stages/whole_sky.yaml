# What `nucalib simulate` writes. Its sources are population.sources; see docs/populations.md.
whole_sky:
  min_dec: -90 deg # tools that take the background from the events need some at every declination
  min_energy_reco: 1 GeV # no cut, since the written response has none
  counts: stated # a source's `events`, where its catalogue states them; or poisson, always
  population: 0 # which one, if the catalogue holds several
