// Changes of variables that make the posterior close to a standard normal. They are one-to-one and
// add their Jacobians to the target, so they change the sampler's speed and nothing else.

// A rising piecewise cubic. Piece k starts at knots[k]; the first and the last are straight lines,
// which go on for ever.
real quantile_map_lp(real z, int p, data vector knots, data array[,,] real pieces) {
  int k = knot_before(z, knots);
  real t = z - knots[k];
  real upper_terms = fma(t, pieces[p, k, 4], pieces[p, k, 3]);
  real secant = fma(t, upper_terms, pieces[p, k, 2]);
  target += log(fma(t, fma(t, pieces[p, k, 4], upper_terms), secant));
  return fma(t, secant, pieces[p, k, 1]);
}

// Lets a member of a population follow the population's mean and spread away from their reference
// values: fully if `following` is 1, and not at all if it is 0.
real pooled_lp(real z, real mean_value, real log_spread, data real following,
               data real reference_mean, data real reference_log_spread) {
  real log_scale = square(following) * (log_spread - reference_log_spread);
  target += log_scale;
  return following * (mean_value - reference_mean) / exp(reference_log_spread) + exp(log_scale) * z;
}

// Squeezes the real line between two bounds, and leaves it alone far from both.
real bounded_lp(real y, data real low, data real high) {
  real raised = log1p_exp(low - y);
  real lowered = log1p_exp(y - high);
  target += -(raised + lowered);
  return y + raised - lowered;
}

// Θ from z, by those three steps. A parameter that is sampled `by_count` comes back unbounded, as
// ln n̄; the model turns it into a normalisation once it has the spectrum.
vector parameters_lp(vector z, data array[] int by_count, data array[] int mean_of,
                     data vector following, data vector reference, data vector knots,
                     data array[,,] real pieces, data vector low, data vector high) {
  int P = rows(z);
  vector[P] theta;
  for (back in 1 : P) {
    int p = P + 1 - back; // a population comes before its members
    int m = mean_of[p];
    real score = z[p];
    if (m > 0) {
      score = pooled_lp(z[p], theta[m], theta[m + 1], following[p], reference[m], reference[m + 1]);
    }
    theta[p] = quantile_map_lp(score, p, knots, pieces);
    if (!by_count[p]) {
      theta[p] = bounded_lp(theta[p], low[p], high[p]);
    }
  }
  return theta;
}

// theta at each of `places`, or the `fixed` value where the place is 0.
array[] real free_or_fixed(vector theta, data array[] int places, data array[] real fixed) {
  array[size(places)] real values;
  for (s in 1 : size(places)) {
    values[s] = places[s] > 0 ? theta[places[s]] : fixed[s];
  }
  return values;
}
