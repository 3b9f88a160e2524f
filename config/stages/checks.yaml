# The stages that test the calibration; see docs/checks.md.

ranks: # skies drawn from the prior, at the first of calibration.positions
  replicates: 1000 # 0 leaves the check out

wrong_models: # the target `wrong_models`, at the first of calibration.positions
  engine: quadrature # or stan
  background_replicates: 2000
  injected_replicates: 500
  prior_replicates: 500
  target_rate: 0.02
  events: 10 # of the injected source
  variants: # each is set beside the study's own simulator and likelihood
    - { name: low_energy_scale, energy_factor: 0.8 }
    - { name: high_energy_scale, energy_factor: 1.2 }
    - { name: soft_atmosphere, atmospheric_tilt: -0.15 }
    - { name: hard_atmosphere, atmospheric_tilt: 0.15 }
    - { name: small_ang_err, ang_err_factor: 0.75 }
    - { name: sparse_table, table_sample: 100000 }
    - { name: source_cutoff, source_cutoff: 30 TeV }
    - { name: flat_index_prior, priors: { index: { distribution: uniform } } }
    - { name: rayleigh, likelihood: rayleigh }
    - name: no_systematics
      priors:
        atmospheric_tilt: { distribution: fixed }
        energy_scale: { distribution: fixed }
        angular_scale: { distribution: fixed }
tail: # the target `tail`, for the paper's model and exposure
  declinations: [5.5 deg, 30 deg, 60 deg]
  redshifts: [0.004, 0.04, 0.43]
  replicates: 4000 # for each declination and redshift
  rates: [1.0e-2, 1.35e-3, 1.0e-3, 1.0e-4, 3.17e-5, 1.0e-6, 2.87e-7]
  events: [3, 6, 10, 15, 22, 32, 45] # the sources that skies are drawn with, besides none
  indices: [2.0, 2.3, 2.6, 2.9]
  plain_replicates: 0 # background skies that check the rates, at the first declination and redshift
