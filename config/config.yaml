# The default study. Any other config lists only what it changes. See README.md in this folder.

name: default
seed: 20240614

detector: builtin # or the folder or zip of an IceCube release
seasons: all # or a list, such as [IC86_I, IC86_II]
livetime: uptime # or a total, such as 10 yr; the built-in detector has ten years of uptime
atmosphere: builtin # or a netCDF table of flux(cos_zenith, energy)
simulator: matched # or detector
likelihood: rayleigh # the paper's, which `matched` follows; or table, which `detector` follows
background: model # or data: the release's own events, scrambled, in place of simulated backgrounds
ang_err_systematic: 0 deg # added to every AngErr in quadrature

selection:
  radius: 5 deg
  min_energy_reco: 300 GeV

sky:
  cosmology:
    hubble_constant: 70 km / (s Mpc)
    omega_matter: 0.3
  source_spectrum:
    energy_min: 100 GeV
    energy_max: 100 PeV
    frame: source # or earth: where the spectrum's energies, and so the luminosity, are defined
    shape: power_law # or cutoff, broken_power_law, log_parabola, table
    # Simulated sources and likelihood-ratio fits have these values; Bayesian fits have `priors`.
    cutoff_energy: 100 TeV
    break_energy: 100 TeV
    index_above: 3.0
    curvature: 0.1
    pivot: 1 TeV # where a log-parabola has its index
    table: null # a CSV file with the columns energy_gev, flux and, for a family, parameter
    parameter: null # null is the middle of the table's range
  background_spectrum:
    energy_min: 100 GeV
    energy_max: 100 PeV
  diffuse:
    intensity: 1.8e-18 / (GeV cm2 s sr)
    at_energy: 100 TeV
    index: 2.5

# Table 1 of Capel et al. (2024). A lognormal's width is that of the natural logarithm.
# docs/spectra_and_priors.md lists the distributions.
priors:
  normalisation: luminosity # or flux, or events: which of these three priors a source has
  luminosity:
    distribution: lognormal
    centre: 8.0e+43 erg / s
    width: 4.0
    min: 0 erg / s
    max: 1.0e+52 erg / s
  flux: # dN/dE at 1 TeV
    distribution: lognormal
    centre: 1.0e-16 / (GeV cm2 s)
    width: 4.0
    min: 0 / (GeV cm2 s)
    max: 1.0e-6 / (GeV cm2 s)
  events: { distribution: lognormal, centre: 1, width: 4.0, min: 0, max: 1.0e+8 } # n̄
  index:
    distribution: normal
    centre: 2.0
    width: 0.25
    min: 1
    max: 4
  # The parameters of the other shapes.
  index_above: { distribution: uniform, centre: 3.0, width: 0.5, min: 1, max: 5 }
  cutoff_energy: { distribution: loguniform, centre: 100 TeV, width: 2, min: 1 TeV, max: 100 PeV }
  break_energy: { distribution: loguniform, centre: 100 TeV, width: 2, min: 1 TeV, max: 10 PeV }
  curvature: { distribution: uniform, centre: 0.1, width: 0.1, min: 0, max: 0.5 }
  parameter: { distribution: uniform, centre: 0, width: 1, min: -1.0e+300, max: 1.0e+300 }
  diffuse_flux:
    distribution: lognormal
    centre: 5.4e-8 / (cm2 s)
    width: 0.3
    min: 1.0e-10 / (cm2 s)
    max: 1.0e-7 / (cm2 s)
  diffuse_index:
    distribution: normal
    centre: 2.5
    width: 0.04
    min: 1
    max: 4
  atmospheric_flux:
    distribution: lognormal
    centre: 3.0e-5 / (cm2 s)
    width: 0.08
    min: 0 / (cm2 s)
    max: 3.0e-4 / (cm2 s)
  # With `background: data`, a factor on the estimate takes the place of those three.
  background_scale: { distribution: lognormal, centre: 1, width: 0.15, min: 0.01, max: 100 }
  # Partial pooling only: the population's standard deviations of ln L and of the index. Its means
  # have the priors `luminosity` and `index`.
  luminosity_spread:
    distribution: lognormal
    centre: 1.5
    width: 0.5
    min: 0.2
    max: 8
  index_spread:
    distribution: lognormal
    centre: 0.25
    width: 0.5
    min: 0.04
    max: 1.5

# For `nucalib fit`: changes to `priors` under a source's name, as in {NGC 1068: {index: {min: 2}}}.
source_priors: {}

calibration:
  engine: stan # or quadrature
  positions:
    - { dec: 5.5 deg, redshift: 0.04 } # the paper's source 1
    - { dec: 29.3 deg, redshift: 0.43 } # and its source 2
  background:
    replicates: 800 # half of them choose α, and the other half measure its rate
  injected:
    replicates: 80 # for each number of events
    events: [3, 6, 10, 14]
    index: 2.05
    counts: poisson # or fixed
  prior:
    replicates: 200
    max_excess_events: 5000 # a sky with more events than this above its background is drawn again
  target_rates: [0.1, 0.05, 0.01]
  alpha: 0.95 # a fixed threshold on Pr(n̄ ≥ 1) to measure too; this one is the paper's

also_run: [] # slower stages to add to the default target and its report: wrong_models, tail, flares

batch_size: 200 # replicates in one job; it changes no result
