// From z: the unbounded y, theta of the last H and of the last component, and that one's count.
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
real last_count = last_norm == 0 ? 0 : exp(theta[last_norm] + last_offset);
real expected = last_count;
