# Every stage in miniature, to check an installation. Its rates are too coarse to quote.

name: smoke

calibration:
  positions:
    - { dec: 5.5 deg, redshift: 0.04 }
  background:
    replicates: 40
  injected:
    replicates: 8
    events: [5, 14]
    soft_events: [100]
  prior:
    replicates: 16
  target_rates: [0.2, 0.1, 0.01]

population:
  draws: 0

ranks:
  replicates: 16

paper:
  sky:
    min_dec: 80 deg
  single_source:
    kept_events: [0]
  cases: [independent]
  joint:
    min_energy_reco: 3 TeV

llh:
  sensitivity:
    declinations: [5 deg]
    background_trials: 500
    max_injected_trials: 500
    precision: 0.2
  skyllh:
    declinations: [0 deg]
    positions: 3

flares:
  trials: 500
  posterior_trials: 20
  variability: 1
  precision: 0.5
  performance:
    declinations: [5.7 deg]
    durations: [1 d]
    events: [8]
    injected_trials: 10

batch_size: 20
