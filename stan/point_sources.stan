// Point sources over diffuse and atmospheric backgrounds: equation 5 of Capel et al. (2024), with
// each event's true energy summed out on a grid. Unit weights give the exact likelihood; a few
// weighted events stand in for thousands.
functions {
  #include parts/search.stan
  #include parts/coordinates.stan
  #include parts/priors.stan
}
data {
  #include parts/model_data.stan

  int<lower=0> N; // events
  vector[N] weight;
  vector<lower=0>[N] last_density;
  array[C] int<lower=0, upper=N> reach; // the number of events that each component can have made
  array[sum(reach)] int<lower=1, upper=N> event;
  matrix[sum(reach), K] response; // their rates from a unit flux per GeV in each cell
}
parameters {
  vector[P] z;
}
model {
  #include parts/parameters.stan
  vector[N] rate = rep_vector(last_count, N) .* last_density;
  int first = 1;
  for (c in 1 : C) {
    #include parts/component.stan
    if (reach[c] > 0) {
      vector[reach[c]] own = scale * (block(response, first, 1, reach[c], K) * spectrum);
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
  theta ~ prior(prior_centre, prior_precision, prior_decay, prior_warp, mean_of, prior_low, prior_high);
}
