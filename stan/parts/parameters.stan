// From z: the unbounded y, the population's and the last component's theta, and its count.
array[P] real y;
vector[P] theta;
for (back in 1 : P) {
  int p = P + 1 - back; // a population comes before its members
  int m = mean_of[p];
  real score = m == 0 ? z[p]
               : pooled_lp(z[p], theta[m], theta[m + 1], following[p], reference[m], reference[m + 1]);
  y[p] = quantile_map_lp(score, p, knots, pieces);
  if (p > P - H || p == last_norm) {
    theta[p] = bounded_lp(y[p], prior_low[p], prior_high[p]);
  }
}
real last_count = exp(theta[last_norm] + last_offset);
real expected = last_count;
