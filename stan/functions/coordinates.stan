// Changes of variables that make the posterior close to a standard normal. They are one-to-one and
// add their Jacobians to the target, so they change the sampler's speed and nothing else.

// Rising piecewise cubics, one for each element of z. Piece k starts at knots[k]; the first and the
// last are straight lines, which go on for ever.
vector quantile_maps_lp(vector z, data vector knots, data array[,,] real pieces) {
  vector[rows(z)] y;
  vector[rows(z)] slope;
  for (p in 1 : rows(z)) {
    int k = 1;
    int last = rows(knots);
    while (k < last) {
      int middle = (k + last + 1) %/% 2;
      if (z[p] < knots[middle]) {
        last = middle - 1;
      } else {
        k = middle;
      }
    }
    real t = z[p] - knots[k];
    real upper_terms = fma(t, pieces[p, k, 4], pieces[p, k, 3]);
    real secant = fma(t, upper_terms, pieces[p, k, 2]);
    y[p] = fma(t, secant, pieces[p, k, 1]);
    slope[p] = fma(t, fma(t, pieces[p, k, 4], upper_terms), secant);
  }
  target += sum(log(slope));
  return y;
}

// Squeezes the real line between two bounds, and leaves it alone far from both.
real bounded_lp(real y, data real low, data real high) {
  real raised = log1p_exp(low - y);
  real lowered = log1p_exp(y - high);
  target += -(raised + lowered);
  return y + raised - lowered;
}

// Lets a member of a population follow the population's mean and spread, fully if `centring` is 0
// and not at all if it is 1. Nothing changes while both are at their `reference` values.
real pooled_lp(real y, real mean_value, real log_spread, data real centring,
               data real reference_mean, data real reference_log_spread) {
  real log_scale = (1 - centring) * (log_spread - reference_log_spread);
  target += log_scale;
  return mean_value + exp(log_scale) * (y - reference_mean - centring * (mean_value - reference_mean));
}

// Parameter p from its coordinate y. A pooled one's mean and log spread are already in theta.
real parameter_lp(int p, real y, vector theta, data array[] int mean_of, data vector centring,
                  data vector reference, data vector low, data vector high) {
  int m = mean_of[p];
  if (m == 0) {
    return bounded_lp(y, low[p], high[p]);
  }
  return bounded_lp(pooled_lp(y, theta[m], theta[m + 1], centring[p], reference[m], reference[m + 1]),
                    low[p], high[p]);
}
