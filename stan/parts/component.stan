// Component c's theta, its flux `scale * spectrum`, and its expected count (equation A1).
int n = norm_of[c];
int i = index_of[c];
if (leads[c]) {
  theta[i] = bounded_lp(y[i], prior_low[i], prior_high[i]);
}
// rep_vector lets stanc store a whole vector as one autodiff variable, which is faster.
vector[K] spectrum = exp(rep_vector(-theta[i], K) .* log_energy[c]);
vector[Q] at_norm_nodes = exp(rep_vector(-theta[i], Q) .* norm_log_energy[c]);
real integral = dot_product(norm_weight[c], at_norm_nodes);
real count_per_norm = dot_product(exposure[c], spectrum) / integral;
if (leads[c]) {
  theta[n] = bounded_lp(by_count[c] ? y[n] - log(count_per_norm) : y[n], prior_low[n], prior_high[n]);
}
real norm = exp(theta[n]);
real scale = norm / integral;
expected += norm * count_per_norm;
