// Point sources over diffuse and atmospheric backgrounds: equations 5 and A1 of Capel et al. (2024),
// with each event's true energy summed out on a grid. Unit weights give the exact likelihood; a few
// weighted events stand in for thousands.
functions {
  #include functions/coordinates.stan
  #include functions/priors.stan
}
data {
  int<lower=0> N; // events
  vector[N] weight;

  // Parameters: log normalisations and spectral indices, each with a truncated normal or flat prior.
  int<lower=1> P;
  vector[P] prior_centre;
  vector<lower=0>[P] prior_precision;
  vector[P] prior_low;
  vector[P] prior_high;
  int<lower=0, upper=P> H; // the last H describe the sources' population
  array[P] int<lower=0, upper=P> mean_of;

  // Components with a free spectrum: the sources and the diffuse flux. Several may share parameters.
  int<lower=1> C;
  array[C] int<lower=1, upper=P> norm_of;
  array[C] int<lower=1, upper=P> index_of;
  array[C] int<lower=0, upper=1> leads; // first of those that share its parameters
  array[C] int<lower=0, upper=1> by_count; // sample its log expected count, not its normalisation

  // The response in K cells of true energy, times each cell's width.
  int<lower=1> K;
  array[C] vector[K] log_energy;
  array[C] vector[K] exposure;
  array[C] int<lower=0, upper=N> reach; // events that each component can have made
  array[sum(reach)] int<lower=1, upper=N> event;
  matrix[sum(reach), K] response;

  // A quadrature rule for the integral that normalises each spectrum.
  int<lower=1> Q;
  array[C] vector[Q] norm_log_energy;
  array[C] vector[Q] norm_weight;

  // The atmospheric component, whose shape is fixed and whose expected count is exp(parameter + offset).
  int<lower=1, upper=P> atmospheric_norm;
  real atmospheric_offset;
  vector<lower=0>[N] atmospheric_density;

  // The sampler's coordinates.
  vector<lower=0, upper=1>[P] centring;
  vector[P] reference;
  int<lower=2> J;
  vector[J] knots;
  array[P, J, 4] real pieces;
}
parameters {
  vector[P] z;
}
model {
  vector[P] y = quantile_maps_lp(z, knots, pieces);
  vector[P] theta;
  for (p in (P - H + 1) : P) {
    theta[p] = bounded_lp(y[p], prior_low[p], prior_high[p]);
  }

  theta[atmospheric_norm] = bounded_lp(y[atmospheric_norm], prior_low[atmospheric_norm],
                                       prior_high[atmospheric_norm]);
  real expected = exp(theta[atmospheric_norm] + atmospheric_offset);
  // rep_vector lets stanc store a whole vector as one autodiff variable, which halves the cost.
  vector[N] rate = rep_vector(expected, N) .* atmospheric_density;

  int first = 1;
  for (c in 1 : C) {
    int n = norm_of[c];
    int i = index_of[c];
    if (leads[c]) {
      theta[i] = parameter_lp(i, y[i], theta, mean_of, centring, reference, prior_low, prior_high);
    }
    vector[K] spectrum = exp(rep_vector(-theta[i], K) .* log_energy[c]);
    vector[Q] at_norm_nodes = exp(rep_vector(-theta[i], Q) .* norm_log_energy[c]);
    real integral = dot_product(norm_weight[c], at_norm_nodes);
    real count_per_norm = dot_product(exposure[c], spectrum) / integral;
    if (leads[c]) {
      real log_norm = by_count[c] ? y[n] - log(count_per_norm) : y[n];
      theta[n] = parameter_lp(n, log_norm, theta, mean_of, centring, reference, prior_low, prior_high);
    }
    real norm = exp(theta[n]);
    expected += norm * count_per_norm;
    if (reach[c] > 0) {
      vector[reach[c]] own = norm / integral * (block(response, first, 1, reach[c], K) * spectrum);
      if (reach[c] == N) {
        rate += own;
      } else {
        array[reach[c]] int events = segment(event, first, reach[c]);
        rate[events] = rate[events] + own;
      }
    }
    first += reach[c];
  }

  target += dot_product(weight, log(rate)) - expected;
  theta ~ prior(prior_centre, prior_precision, mean_of, prior_low, prior_high);
}
