"""The target `flares`: the search of Abbasi et al. (2021), and its performance."""
