// The last of the rising knots that is not above x, or else the first.
int knot_before(real x, data vector knots) {
  int k = 1;
  int last = rows(knots);
  while (k < last) {
    int middle = (k + last + 1) %/% 2;
    if (x < knots[middle]) {
      last = middle - 1;
    } else {
      k = middle;
    }
  }
  return k;
}
