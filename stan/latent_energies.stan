// The model as Capel et al. (2024) state it, and the reference for point_sources.stan. Equation 5,
//
//   ln L(E, Θ) = Σ_i ln Σ_j r_j(Ê_i, ω̂_i | E_i, Θ_j) − n̄_tot,
//
// has a latent true energy for each event, in which the logarithm of the response is interpolated.
// The symbols are those at the head of point_sources.stan, and:
//
//   Paper           Here
//   E_i             log_energy_true[i]   ln(E_i / E_0)
//   γ_j, γ_d        gamma[j]
//   r_j             log_r                its logarithm, as a density in ln E_i
functions {
  #include parts/search.stan
  #include parts/coordinates.stan
  #include parts/priors.stan
  #include parts/spectra.stan

  // A row of a table, at the fraction t of the way from column k to the next.
  real interpolated(data array[,] real table, int row, int k, real t) {
    return fma(t, table[row, k + 1] - table[row, k], table[row, k]);
  }
}
data {
  #include parts/model_data.stan

  int<lower=0> N;
  int<lower=2> G;
  vector[G] grid; // of ln(E / E_0); its ends bound the latent energies
  array[N, G] real log_atmospheric_density;
  // `origin` lists the components that can have made each event, event after event.
  array[N] int<lower=0, upper=C> n_origins;
  array[sum(n_origins)] int<lower=1, upper=C> origin;
  array[sum(n_origins), G] real log_response;
}
transformed data {
  vector[G - 1] starts = head(grid, G - 1);
}
parameters {
  vector[P] z;
  vector<lower=grid[1], upper=grid[G]>[N] log_energy_true;
}
model {
  vector[P] theta = parameters_lp(z, by_count, mean_of, following, reference, knots, pieces,
                                  prior_low, prior_high);

  // Equations 3, 4 and A1: each flux, and the expected number of events.
  real log_n_atmospheric = theta[last_norm] + last_offset;
  real n_total = exp(log_n_atmospheric);
  array[C] real log_phi, gamma;
  for (j in 1 : C) {
    gamma[j] = free_or_fixed(theta, shape_of[j], fixed_shape[j])[1];
    vector[K + Q] spectrum = exp(power_law(log_ratio[j], gamma[j]));
    real norm_per_phi = dot_product(norm_weight[j], tail(spectrum, Q));
    real n_per_norm = dot_product(exposure[j], head(spectrum, K)) / norm_per_phi;
    int p = norm_of[j];
    if (by_count[p] && leads[j]) {
      theta[p] = bounded_lp(theta[p] - log(n_per_norm), prior_low[p], prior_high[p]);
    }
    log_phi[j] = theta[p] - log(norm_per_phi);
    n_total += exp(theta[p]) * n_per_norm;
  }

  // Equation 5.
  int first = 1;
  for (i in 1 : N) {
    real x = log_energy_true[i];
    int k = knot_before(x, starts);
    real t = (x - grid[k]) / (grid[k + 1] - grid[k]);
    real log_r_total = log_n_atmospheric + interpolated(log_atmospheric_density, i, k, t);
    for (row in first : (first + n_origins[i] - 1)) {
      int j = origin[row];
      real log_r = log_phi[j] - gamma[j] * x + interpolated(log_response, row, k, t);
      log_r_total = log_sum_exp(log_r_total, log_r);
    }
    first += n_origins[i];
    target += log_r_total;
  }
  target += -n_total;
  theta ~ prior(prior_centre, prior_precision, prior_decay, prior_warp, mean_of, prior_low, prior_high);
}
