# The full study: the paper's six sources, with ensembles of joint fits, their rank checks, the wrong
# models and the far tail. It takes several CPU hours.

name: paper

calibration:
  positions: # the paper's six sources
    - { dec: 5.5 deg, redshift: 0.04 }
    - { dec: 29.3 deg, redshift: 0.43 }
    - { dec: 28.5 deg, redshift: 0.13 }
    - { dec: 15.4 deg, redshift: 0.06 }
    - { dec: 20.8 deg, redshift: 0.17 }
    - { dec: 62.3 deg, redshift: 0.12 }
  background:
    replicates: 4000
  injected:
    replicates: 200
    events: [2, 5, 10, 14, 20]
  prior:
    replicates: 1000
  target_rates: [0.1, 0.05, 0.01, 0.001]

paper:
  ensembles:
    stated: { replicates: 200 }
    background: { replicates: 400 }
    fixed: { replicates: 200 }
    prior: { replicates: 300 }

tail:
  replicates: 8000

also_run: [wrong_models, tail]
