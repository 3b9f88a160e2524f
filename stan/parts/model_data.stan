// The data that both programs declare.

// Parameters: log normalisations and spectral parameters. priors.stan explains their priors.
int<lower=1> P;
vector[P] prior_centre;
vector<lower=0>[P] prior_precision;
vector<lower=0>[P] prior_decay;
array[P] int<lower=0, upper=2> prior_warp;
vector[P] prior_low;
vector[P] prior_high;
array[P] int<lower=0, upper=P> mean_of;

// Components with a free spectrum: the sources, the diffuse flux and an atmosphere that may tilt.
// Several may share parameters.
int<lower=1> C;
array[C] int<lower=1, upper=P> norm_of;
array[C] int<lower=1> kind; // of spectrum: one of the constants in spectra.stan
int<lower=1> S; // the most parameters that one of these spectra has
array[C, S] int<lower=0, upper=P> shape_of; // 0 stands for the value in fixed_shape
array[C, S] real fixed_shape;
array[C] int<lower=0, upper=1> leads; // first of those that share its parameters

// A spectrum is evaluated in K cells of true energy, and at Q nodes of the sum that normalises it.
int<lower=1> K;
int<lower=1> Q;
array[C] real log_pivot;
array[C] vector[K + Q] log_ratio; // ln(energy / pivot)
array[C] vector[K] exposure; // times the cell's width
array[C] vector[Q] norm_weight;

// The first T components have tabulated spectra: ln dN/dE at V values of their parameter.
int<lower=0, upper=C> T;
int<lower=0> V;
vector[V] table_values;
array[T, V] vector[K + Q] log_table;

// A last component may have a fixed shape: the paper's atmosphere, or a background estimated from
// data. It expects exp(parameter + offset) events.
int<lower=0, upper=P> last_norm; // 0 if there is none
real last_offset;

// The sampler's coordinates; see coordinates.stan.
array[P] int<lower=0, upper=1> by_count; // sample ln n̄ in place of this normalisation
vector<lower=0, upper=1>[P] following;
vector[P] reference;
int<lower=2> J;
vector[J] knots;
array[P, J, 4] real pieces;
