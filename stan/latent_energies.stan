// The model as Capel et al. (2024) state it: equation 5 with a latent true energy for each event,
// and the logarithm of the response interpolated in it. It is the reference for point_sources.stan.
functions {
  #include parts/search.stan
  #include parts/coordinates.stan
  #include parts/priors.stan
}
data {
  #include parts/model_data.stan

  int<lower=0> N; // events
  int<lower=2> G;
  vector[G] grid; // of log energy; its ends bound the latent energies
  array[N, G] real log_atmospheric_density;
  array[N] int<lower=0, upper=C> origins; // the number of components that can have made each event
  array[sum(origins)] int<lower=1, upper=C> origin;
  array[sum(origins), G] real log_response;
}
transformed data {
  vector[G - 1] starts = head(grid, G - 1);
}
parameters {
  vector[P] z;
  vector<lower=grid[1], upper=grid[G]>[N] log_energy_true;
}
model {
  #include parts/parameters.stan
  array[C] real log_scale;
  array[C] real index;
  for (c in 1 : C) {
    #include parts/component.stan
    expected += count;
    log_scale[c] = log(scale);
    index[c] = shape[1];
  }
  real log_atmospheric_count = log(last_count);

  int row = 1;
  for (e in 1 : N) {
    real x = log_energy_true[e];
    int k = knot_before(x, starts);
    real t = (x - grid[k]) / (grid[k + 1] - grid[k]);
    real log_rate = log_atmospheric_count
                    + fma(t, log_atmospheric_density[e, k + 1] - log_atmospheric_density[e, k],
                          log_atmospheric_density[e, k]);
    for (r in row : (row + origins[e] - 1)) {
      int c = origin[r];
      real response = fma(t, log_response[r, k + 1] - log_response[r, k], log_response[r, k]);
      log_rate = log_sum_exp(log_rate, log_scale[c] - index[c] * x + response);
    }
    row += origins[e];
    target += log_rate;
  }

  target += -expected;
  theta ~ prior(prior_centre, prior_precision, prior_decay, prior_warp, mean_of, prior_low, prior_high);
}
