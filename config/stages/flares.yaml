# The target `flares`; see docs/flares.md. It searches a release's own events if `detector` names
# one, and otherwise a simulated northern sky.
flares:
  catalogue: builtin # the 110 sources of Abbasi et al. (2021), or a file
  simulated: # what a simulated sky holds besides background, for those names in the catalogue
    - { name: NGC 1068, events: 60, index: 3.0 }
    - { name: TXS 0506+056, events: 13, index: 2.2, at: 0.66, duration: 62 d }
    - { name: TXS 0506+056, events: 8, index: 2.2, at: 0.93, duration: 42 d }
  trials: 1000 # scrambles of each source
  posterior_trials: 300 # scrambles in time alone, for the posterior binomial test
  variability: 4 # so many of the best steady sources are tested for it
  precision: 0.1 # the relative error at which injections stop
  performance: # Figures 5 to 10
    declinations: [5.7 deg, 0 deg, 30 deg, 60 deg] # the first serves Figures 7 and 8
    durations: [0.01 d, 1 d, 10 d, 100 d]
    events: [2, 4, 8, 16, 32, 64] # of each flare, for efficiency and purity
    injected_trials: 100 # for each of those
