# What `nucalib fit` changes in config.yaml. A file given with --config changes these in turn.

background: data

selection:
  min_energy_reco: 100 GeV

sky:
  source_spectrum:
    frame: earth

priors:
  normalisation: events # needs no redshift, and gives n̄ ≥ 1 even odds
  intervals: flat # even odds suit detection, but their intervals miss a faint source
  index: { distribution: uniform } # from 1 to 4: real sources can be as soft as 3.2
