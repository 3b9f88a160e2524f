# `nucalib tracks` and the target `tracks`. docs/tracks.md gives the formulae.
tracks:
  likelihood: first_of_n # or first_hit, which ignores how much light a module saw
  starts: 16 # starting directions in each hemisphere
  survivor_log_ratio: -9 # two-step plan: integrate if ln(best upgoing / best downgoing) exceeds it

  prior:
    table: builtin # or a CSV file of cos_zenith, rate
    muons_per_neutrino: 1.0e+5 # of the built-in prior: downgoing muons for each upgoing one

  media:
    ice:
      phase_index: 1.3195
      group_index: 1.35634
      scattering_length: 33.29 m # Pandel's λ
      scattering_time: 556.7 ns # Pandel's τ
      absorption_length: 98 m
      jitter_first_hit: 15 ns
      jitter_first_of_n: 4 ns
      late_share: 0.05 # modules lit by showers and not by the muon itself
      late_delay: 300 ns # their mean delay
      reach: 100 m # the chance of a hit falls as (1 + (distance / reach)²)^(−falloff / 2)
      falloff: 6
      noise_floor: 1.0e-7 # per ns
      untriggered_noise_factor: 30 # raises the floor of a module with no triggered hit
      burst_gap: 1000 ns # an earlier hit this far from a module's main burst is noise
      bundles: # with their shares of the downgoing muons
        - { spread: 5 m, share: 0.25 }
        - { spread: 15 m, share: 0.15 }
      second_muon_flux: 3.0e-3 / (m2 s) # of unrelated muons in one event; 0 drops the hypothesis
      # Simulator only. Mean photons: light_yield × exp(−d / attenuation_length) / √(1 + d / m).
      light_yield: 10
      attenuation_length: 33 m
      noise_rate: 500 Hz
    water: # chosen on half of KM3NeT's simulated events
      phase_index: 1.35
      group_index: 1.38
      scattering_length: 120 m
      scattering_time: 85 ns
      absorption_length: 60 m
      jitter_first_hit: 4 ns
      jitter_first_of_n: 2.3 ns
      late_share: 0.18
      late_delay: 40 ns
      reach: 100 m
      falloff: 3
      noise_floor: 5.0e-4
      untriggered_noise_factor: 25
      burst_gap: 25 ns
      bundles:
        - { spread: 1 m, share: 0.3 }
        - { spread: 4 m, share: 0.3 }
        - { spread: 10 m, share: 0.25 }
      second_muon_flux: 1.0e-4 / (m2 s)
      light_yield: 25
      attenuation_length: 35 m
      noise_rate: 500 Hz

  study:
    array: icecube # or amanda_b10, sea, or a file of sensor_id, x, y, z
    medium: auto # a built-in array's own; or ice, water
    trigger_modules: 8 # modules with a hit neighbour
    bundle_share: 0.4 # of the triggered background
    coincident_share: 0.03
    events: { neutrino: 1200, single: 22000, bundle: 18000, coincident: 5000 }
    purities: [0.5, 0.9]
    spacings: [0.5, 1, 3] # the three regimes: multiples of the distances between modules
    events_per_spacing: 150
    model_events: 600 # drawn from the likelihood itself, to check that P_s is reliable
