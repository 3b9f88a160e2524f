# The results of Capel et al. (2024). docs/paper.md describes these settings.
paper:
  # These take the place of the study's own, here and in the sensitivity curves.
  simulator: matched
  likelihood: rayleigh
  livetime: 8.75 yr # gives the paper's counts; it holds for the built-in detector's `livetime: uptime`
  sky: # the one sky of the figures; its cut on energy is selection.min_energy_reco
    min_dec: -5 deg # lowered, if need be, to hold every source's region
    counts: stated # a source's `events`, where its catalogue states them; or poisson, always
    population: 0 # which one, if there are several
  single_source:
    program: point_sources # or latent_energies: the paper's own formulation, far slower
    kept_events: [0, 5, 10] # further fits, with only so many of the source's events
  cases: [shared, independent, informed, partial] # the paper's cases 1-3, and partial pooling
  joint:
    min_energy_reco: 1 TeV
    luminosity_width: 2.0 # of the informed priors, which are centred on each source's truth
    index_width: 0.1
  ensembles: # skies for each case; `partial` is a lower number for partial pooling, or null
    stated: { replicates: 0, partial: null } # with the stated numbers of events
    background: { replicates: 0, partial: null }
    fixed: { replicates: 0, partial: null } # Poisson numbers, from each luminosity and index
    prior: { replicates: 0, partial: null }
    batch_size: 50 # replicates in one job; it changes no result
