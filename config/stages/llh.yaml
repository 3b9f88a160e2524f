# The likelihood-ratio stage; see docs/likelihood_ratio.md. Every replicate gets both fits anyway.
llh:
  sensitivity:
    declinations: [-2 deg, 5 deg, 15 deg, 30 deg, 45 deg, 60 deg, 75 deg] # [] leaves it out
    index: 2.0 # of the injected signal
    background_trials: 2000 # at each declination
    max_injected_trials: 5000 # for each quantity there
    precision: 0.05 # the relative error at which injections stop
  skyllh: # the optional target `skyllh` fits the study's sources, and these places with none
    declinations: [0 deg, 45 deg]
    positions: 20 # at each declination
