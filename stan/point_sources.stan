// Point sources over diffuse and atmospheric backgrounds: equation 5 of Capel et al. (2024),
//
//   ln L(Θ) = Σ_i w_i ln Σ_j r_j(Ê_i, ω̂_i | Θ_j) − n̄_tot,
//
// with each event's true energy E_i summed out on a grid. The paper has w_i = 1; a few weighted
// events can stand in for thousands. latent_energies.stan samples the E_i, as the paper does.
//
//   Paper           Here
//   i, n_ν          i, N       events
//   j, N_c          j, C       components; C leaves out a last background of fixed shape
//   Θ               theta      all parameters; Stan samples z, which maps onto them one to one
//   L_j, Φ_d, Φ_a   norm       exp(theta[norm_of[j]]); a source's may also be a flux or a count
//   γ_j, γ_d        shape      with the further parameters of any other spectrum
//   E_0             pivot      log_ratio is ln(E / E_0)
//   φ_s, φ_d        phi        dN/dE = phi × spectrum (equations 3 and 4)
//   T A_eff IRF     response   at each event; `exposure` is its integral over the selection
//   r_j             r          `event_rates`, at the events that component j can have made
//   Σ_j r_j         r_total    at every event
//   n̄_tot           n_total    expected number of events (equation A1)
//   Table 1         prior
functions {
  #include parts/search.stan
  #include parts/coordinates.stan
  #include parts/priors.stan
  #include parts/spectra.stan
  #include parts/response.stan
}
data {
  #include parts/model_data.stan

  int<lower=0> N;
  vector[N] w;
  vector<lower=0>[N] last_density; // r / n̄ of the last background
  // `event` lists the events that each component can have made, component after component.
  array[C] int<lower=0, upper=N> n_candidates;
  array[sum(n_candidates)] int<lower=1, upper=N> event;

  // The paper's model has one template of the response, in the K cells. The table likelihood
  // `folds` those into B bins, and has E templates for the energy scale and A for the angular scale.
  int<lower=0, upper=1> folds;
  int<lower=1> B;
  int<lower=1> E;
  int<lower=0, upper=2> A;
  array[folds * C] matrix[B, K] fold;
  array[folds * C, E + A] vector[B] template_exposure;
  array[C] int<lower=0, upper=1> is_source; // only a source feels the angular scale
  // Rates from a unit flux: each component's matrix [candidate, bin] in turn, column by column. Every
  // gradient copies these, and a segment of a vector copies faster than a block of a matrix.
  array[E + A] vector[sum(n_candidates) * B] response;

  // The logarithms of the energy scale and the angular scale.
  array[2] int<lower=0, upper=P> scale_of; // 0 stands for the value in scale_middle
  array[2] real scale_middle;
  int first_node;
  real<lower=0> nodes_per_e_fold;
}
transformed data {
  int ENERGY = 1, ANGLE = 2; // the two scales
  int U = min(E, 3) + A; // templates in use at once
}
parameters {
  vector[P] z;
}
model {
  vector[P] theta = parameters_lp(z, by_count, mean_of, following, reference, knots, pieces,
                                  prior_low, prior_high);

  // Systematic errors choose and weigh the response's templates.
  array[2] real log_scale = free_or_fixed(theta, scale_of, scale_middle);
  real node = log_scale[ENERGY] * nodes_per_e_fold - first_node;
  real log_stretch = log_scale[ANGLE] - scale_middle[ANGLE];
  array[U] int templates = templates_near(node, E, A);
  array[U] real weights = template_weights(node - templates[1], log_stretch, E, A);

  real n_total = last_norm == 0 ? 0 : exp(theta[last_norm] + last_offset);
  vector[N] r_total = rep_vector(n_total, N) .* last_density;
  vector[K + Q] spectrum;
  array[S] real shape;
  int first = 1;
  for (j in 1 : C) {
    // Equations 3 and 4: the flux.
    shape = free_or_fixed(theta, shape_of[j], fixed_shape[j]);
    spectrum = exp(log_spectrum(kind[j], shape, log_ratio[j], log_pivot[j], table_values, log_table, j));
    vector[K] in_cells = head(spectrum, K);
    real norm_per_phi = dot_product(norm_weight[j], tail(spectrum, Q));
    int p = norm_of[j];
    if (by_count[p] && leads[j]) {
      real n_per_norm = dot_product(exposure[j], in_cells) / norm_per_phi;
      theta[p] = bounded_lp(theta[p] - log(n_per_norm), prior_low[p], prior_high[p]);
    }
    real norm = exp(theta[p]);
    real phi = norm / norm_per_phi;

    // Equation A1: the expected number of events.
    int used = is_source[j] ? U : U - A;
    vector[B] in_bins = head(in_cells, B);
    if (folds) {
      in_bins = fold[j] * in_cells;
      n_total += phi * expected_count(in_bins, template_exposure[j], templates, weights, used);
    } else {
      n_total += phi * dot_product(exposure[j], in_cells);
    }

    // The sum over j in equation 5.
    int n = n_candidates[j];
    int is_signed = is_source[j] && A > 0;
    if (n == N && n > 0) {
      r_total += event_rates(phi, in_bins, response, first, n, templates, weights, used, is_signed);
    } else if (n > 0) {
      array[n] int i = segment(event, first, n);
      r_total[i] = r_total[i]
                   + event_rates(phi, in_bins, response, first, n, templates, weights, used, is_signed);
    }
    first += n;
  }

  target += dot_product(w, log(r_total)) - n_total;
  theta ~ prior(prior_centre, prior_precision, prior_decay, prior_warp, mean_of, prior_low, prior_high);
}
