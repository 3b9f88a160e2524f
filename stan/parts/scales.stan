// The templates in use, and their weights: a quadratic B-spline in the energy scale, and then a
// parabola in the angular scale. bayes/scales.py has the formula.
array[U] int template_of = rep_array(1, U);
array[U] real template_weight = rep_array(1, U);
if (E > 1) {
  real position = (scale_of[1] > 0 ? theta[scale_of[1]] : scale_middle[1]) * nodes_per_e_fold - first_node;
  int nearest = 1;
  while (nearest < E - 2 && position >= nearest + 0.5) {
    nearest += 1;
  }
  real beyond = position - nearest;
  template_of[1 : 3] = {nearest, nearest + 1, nearest + 2};
  template_weight[1 : 3] = {square(0.5 - beyond) / 2, 0.75 - square(beyond), square(0.5 + beyond) / 2};
}
if (A > 0) {
  real change = theta[scale_of[2]] - scale_middle[2];
  template_of[(U - 1) : U] = {E + 1, E + 2};
  template_weight[(U - 1) : U] = {change, square(change)};
}
