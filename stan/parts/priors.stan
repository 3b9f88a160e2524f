// The values of `Warp` in bayes/priors.py. With any other, u is theta itself.
int WARP_EXP() { return 1; }
int WARP_LOG() { return 2; }

// Each prior is normal, flat (no precision) or exponential (with a decay) in u, which is theta itself,
// its exponential or its logarithm. A pooled parameter has none of its own: it is normal about its
// population's mean, theta[mean_of[p]], whose log spread is the next parameter.
real prior_lpdf(vector theta, data vector centre, data vector precision, data vector decay,
                data array[] int warp, data array[] int mean_of, data vector low, data vector high) {
  vector[rows(theta)] u = theta;
  real total = 0;
  for (p in 1 : rows(theta)) {
    int m = mean_of[p];
    if (m > 0) {
      real spread = exp(theta[m + 1]);
      real inside = Phi((high[p] - theta[m]) / spread) - Phi((low[p] - theta[m]) / spread);
      total -= 0.5 * square((theta[p] - theta[m]) / spread) + theta[m + 1] + log(inside);
    } else if (warp[p] == WARP_EXP()) {
      u[p] = exp(theta[p]);
      total += theta[p];
    } else if (warp[p] == WARP_LOG()) {
      u[p] = log(theta[p]);
      total -= u[p];
    }
  }
  return total - 0.5 * dot_product(precision, square(u - centre)) - dot_product(decay, u);
}
