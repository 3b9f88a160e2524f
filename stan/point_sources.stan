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
  #include parts/response_data.stan
}
transformed data {
  int U = min(E, 3) + A; // templates in use at once
}
parameters {
  vector[P] z;
}
model {
  #include parts/parameters.stan
  #include parts/scales.stan
  vector[N] rate = rep_vector(last_count, N) .* last_density;
  int first = 1;
  for (c in 1 : C) {
    #include parts/component.stan
    vector[B] binned = head(spectrum, B);
    if (folds) {
      binned = fold[c] * spectrum;
    }
    vector[reach[c]] own = rep_vector(0 * scale, reach[c]);
    for (t in 1 : (has_offsets[c] ? U : U - A)) {
      real share = scale * template_weight[t];
      expected += folds ? share * dot_product(template_exposure[c, template_of[t]], binned) : count;
      if (reach[c] > 0) {
        own += share * (block(response[template_of[t]], first, 1, reach[c], B) * binned);
      }
    }
    if (has_offsets[c] && A > 0) {
      own = (own + abs(own)) / 2; // fmax(own, 0), in a form that keeps `own` one autodiff variable
    }
    if (reach[c] == N) {
      rate += own;
    } else if (reach[c] > 0) {
      array[reach[c]] int events = segment(event, first, reach[c]);
      rate[events] = rate[events] + own;
    }
    first += reach[c];
  }
  target += dot_product(weight, log(rate)) - expected;
  theta ~ prior(prior_centre, prior_precision, prior_decay, prior_warp, mean_of, prior_low, prior_high);
}
