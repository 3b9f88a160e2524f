# The sources of simulated skies. docs/populations.md describes these settings.
population:
  sources: paper # Table 3 of Capel et al. (2024); or drawn, none, or the path of a catalogue
  draws: 1 # populations drawn with popsynth, whatever `sources` is; 0 switches the drawing off
  draws_per_job: 200 # it changes no result
  min_dec: -5 deg
  min_flux: 5.0e-12 erg / (cm2 s)

  # Table 2. dN/dV = density (1 + rise z) / (1 + (z / peak)^decay).
  redshift:
    density: 100 sr / Gpc3 # 4π times the local number of sources per Gpc³
    rise: 4.8
    peak: 2.7
    decay: 3.9
    max: 6
  luminosity: # dN/dL ∝ L^-slope
    min: 5.0e+43 erg / s
    knee: 5.0e+44 erg / s
    max: 5.0e+48 erg / s
    slope_below: 2
    slope_above: 3
  index:
    centre: 2.0
    width: 0.25
    min: 1
    max: 4
