// Component c's theta, its flux `scale * spectrum`, and its expected `count` (equation A1).
array[3] real shape = fixed_shape[c];
for (s in 1 : 3) {
  int i = shape_of[c, s];
  if (i > 0) {
    if (leads[c]) {
      theta[i] = bounded_lp(y[i], prior_low[i], prior_high[i]);
    }
    shape[s] = theta[i];
  }
}

// rep_vector lets stanc store a whole vector as one autodiff variable, which is faster.
int M = K + Q;
vector[M] log_flux = rep_vector(kind[c] == 5 ? 0 : -shape[1], M) .* log_ratio[c]; // 1: a power law
if (kind[c] == 2) { // with a cutoff at exp(shape[2])
  log_flux -= rep_vector(exp(log_pivot[c] - shape[2]), M) .* exp(log_ratio[c]);
} else if (kind[c] == 3) { // with the index shape[2] above exp(shape[3])
  vector[M] above = fmax(rep_vector(log_pivot[c] - shape[3], M) + log_ratio[c], 0);
  log_flux -= rep_vector(shape[2] - shape[1], M) .* above;
} else if (kind[c] == 4) { // with the curvature shape[2]
  log_flux -= rep_vector(shape[2], M) .* square(log_ratio[c]);
} else if (kind[c] == 5) { // a table, at the parameter shape[1]
  int v = V == 1 ? 1 : knot_before(shape[1], head(table_values, V - 1));
  int w = min(v + 1, V);
  real share = V == 1 ? 0 : (shape[1] - table_values[v]) / (table_values[w] - table_values[v]);
  log_flux += rep_vector(share, M) .* (log_table[c, w] - log_table[c, v]) + log_table[c, v];
}
vector[M] flux = exp(log_flux);
vector[K] spectrum = head(flux, K);
vector[Q] at_norm_nodes = tail(flux, Q);
real integral = dot_product(norm_weight[c], at_norm_nodes);
real count_per_norm = dot_product(exposure[c], spectrum) / integral;

int n = norm_of[c];
if (leads[c]) {
  theta[n] = bounded_lp(by_count[c] ? y[n] - log(count_per_norm) : y[n], prior_low[n], prior_high[n]);
}
real norm = exp(theta[n]);
real scale = norm / integral;
real count = norm * count_per_norm;
