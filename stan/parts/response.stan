// The detector's response, as a weighted sum of templates: a quadratic B-spline in the energy scale
// over the first E, and a parabola in the angular scale from the last A. bayes/scales.py has the
// formula. The paper's model has one template, of weight 1.

// The three templates nearest to the energy scale at `node`, and then those of the angular scale.
array[] int templates_near(real node, int E, int A) {
  int U = min(E, 3) + A;
  array[U] int templates;
  templates[1] = 1;
  while (templates[1] < E - 2 && node >= templates[1] + 0.5) {
    templates[1] += 1;
  }
  for (u in 2 : U) {
    templates[u] = u <= U - A ? templates[u - 1] + 1 : E + u - (U - A);
  }
  return templates;
}

// Their weights, at an energy scale that lies `beyond` the middle one of the three, in nodes.
array[] real template_weights(real beyond, real log_stretch, int E, int A) {
  int U = min(E, 3) + A;
  array[U] real weights;
  if (E == 1) {
    weights[1] = 1;
  } else {
    weights[1] = square(0.5 - beyond) / 2;
    weights[2] = 0.75 - square(beyond);
    weights[3] = square(0.5 + beyond) / 2;
  }
  if (A > 0) {
    weights[U - 1] = log_stretch;
    weights[U] = square(log_stretch);
  }
  return weights;
}

// n̄_j / φ of a spectrum in bins of true energy (equation A1), from the first `used` templates.
real expected_count(vector spectrum, data array[] vector exposure,
                    array[] int templates, array[] real weights, int used) {
  real count = 0;
  for (u in 1 : used) {
    count += weights[u] * dot_product(exposure[templates[u]], spectrum);
  }
  return count;
}

// r_j at the n candidate events from number `first` on, summed over true energy. The
// angular scale's parabola can dip below zero, so a rate that `is_signed` is cut off there.
vector event_rates(real phi, vector spectrum, data array[] vector response, int first, int n,
                   array[] int templates, array[] real weights, int used, int is_signed) {
  int B = rows(spectrum);
  int start = (first - 1) * B + 1;
  vector[n] r = phi * weights[1] * (to_matrix(segment(response[templates[1]], start, n * B), n, B) * spectrum);
  for (u in 2 : used) {
    r += phi * weights[u] * (to_matrix(segment(response[templates[u]], start, n * B), n, B) * spectrum);
  }
  if (is_signed) {
    r = positive_part(r);
  }
  return r;
}
