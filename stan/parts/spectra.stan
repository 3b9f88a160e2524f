// Spectra, as ln dN/dE up to a constant at x = ln(E / E_0). Each is the `log_shape` of a class in
// src/nucalib/sky/spectra/, and its constant is that class's place in SPECTRA, counted from 1.
// A parameter that is an energy arrives as ln(energy / GeV).

// a × x. Written so, stanc --O1 keeps the whole vector as one autodiff variable, which is faster.
vector times(real a, data vector x) {
  return rep_vector(a, rows(x)) .* x;
}

// fmax(x, 0), in a form that does the same.
vector positive_part(vector x) {
  return (x + abs(x)) / 2;
}

int POWER_LAW() { return 1; }
vector power_law(data vector x, real gamma) {
  return times(-gamma, x);
}

int CUTOFF() { return 2; }
vector cutoff(data vector x, real gamma, real x_cutoff) {
  return power_law(x, gamma) - times(exp(-x_cutoff), exp(x));
}

int BROKEN_POWER_LAW() { return 3; }
vector broken_power_law(data vector x, real gamma, real gamma_above, real x_break) {
  vector[rows(x)] from_break = x - rep_vector(x_break, rows(x));
  return power_law(x, gamma) - (gamma_above - gamma) * positive_part(from_break);
}

int LOG_PARABOLA() { return 4; }
vector log_parabola(data vector x, real gamma, real beta) {
  return power_law(x, gamma) - times(beta, square(x));
}

// Linear between the `members` of a family, which lie at rising `values` of its parameter.
int TABLE() { return 5; }
vector tabulated(data array[] vector members, data vector values, real parameter) {
  int V = rows(values);
  int below = min(knot_before(parameter, values), max(V - 1, 1));
  int above = min(below + 1, V);
  real share = V == 1 ? 0 : (parameter - values[below]) / (values[above] - values[below]);
  return times(share, members[above] - members[below]) + members[below];
}

// The spectrum of component j. `shape` holds its parameters in the order that its class declares.
vector log_spectrum(int kind, array[] real shape, data vector x, data real log_pivot,
                    data vector table_values, data array[,] vector log_table, int j) {
  if (kind == POWER_LAW()) return power_law(x, shape[1]);
  if (kind == CUTOFF()) return cutoff(x, shape[1], shape[2] - log_pivot);
  if (kind == BROKEN_POWER_LAW()) return broken_power_law(x, shape[1], shape[2], shape[3] - log_pivot);
  if (kind == LOG_PARABOLA()) return log_parabola(x, shape[1], shape[2]);
  if (kind == TABLE()) return tabulated(log_table[j], table_values, shape[1]);
  fatal_error("log_spectrum has no line for spectrum number ", kind);
}
