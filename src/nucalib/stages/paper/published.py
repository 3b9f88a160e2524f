"""Results that Capel et al. (2024) print, for its one sky. Lists run over its six sources."""

SKY_EVENTS = 669_007

# Table 3, under the names of `sky.source_table`.
TABLE_3 = {
    "n_signal": (14, 7, 5, 4, 2, 1),
    "n_signal_joint": (11, 6, 5, 4, 2, 1),
    "n_region": (3535, 2203, 2711, 2245, 2522, 1594),
    "n_region_joint": (1989, 1141, 1422, 1134, 1273, 789),
}
# Table 4: Pr(n̄_j ≥ 1), to three decimals.
TABLE_4 = {
    "shared": (0.998, 0.000, 0.158, 0.989, 0.007, 0.110),
    "independent": (0.998, 0.098, 0.777, 0.305, 0.661, 0.316),
    "informed": (1.000, 0.566, 0.859, 0.568, 0.769, 0.436),
}
TABLE_4_STEP = 0.001
# Section 3.3: the whole number of events that the total n̄ exceeds with probability above 0.95.
LOWER_BOUNDS = {"shared": 7, "independent": 9, "informed": 14}
# Section 3.3: the Ê in GeV of one of the two events of source 5.
SOURCE_5_ENERGY = 1.3e6
