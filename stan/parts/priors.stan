// Truncated normal or flat priors. A pooled parameter has none of its own (its precision is 0): it is
// normal about its population's mean, theta[mean_of[p]], whose log spread is the next parameter.
real prior_lpdf(vector theta, data vector centre, data vector precision, data array[] int mean_of,
                data vector low, data vector high) {
  real total = -0.5 * dot_product(precision, square(theta - centre));
  for (p in 1 : rows(theta)) {
    int m = mean_of[p];
    if (m > 0) {
      real spread = exp(theta[m + 1]);
      real inside = Phi((high[p] - theta[m]) / spread) - Phi((low[p] - theta[m]) / spread);
      total -= 0.5 * square((theta[p] - theta[m]) / spread) + theta[m + 1] + log(inside);
    }
  }
  return total;
}
