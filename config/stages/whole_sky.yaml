# What `nucalib simulate` writes. Its sources are population.sources; see docs/populations.md.
whole_sky:
  min_dec: -90 deg # tools that take the background from the events need some everywhere
  min_energy_reco: 1 GeV # no cut, since the written response has none
  southern_filler: 2000 # events a season south of -10 deg, where the muons are not simulated
  counts: stated # a source's `events`, where its catalogue states them; or poisson, always
  population: 0 # which one, if the catalogue holds several
