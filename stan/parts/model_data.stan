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

// K cells of true energy, and each component's exposure in them, times the cell's width.
int<lower=1> K;
array[C] vector[K] log_energy;
array[C] vector[K] exposure;

// A quadrature rule for the integral that normalises each spectrum.
int<lower=1> Q;
array[C] vector[Q] norm_log_energy;
array[C] vector[Q] norm_weight;

// The atmospheric component has a fixed shape, and expects exp(parameter + offset) events.
int<lower=1, upper=P> atmospheric_norm;
real atmospheric_offset;

// The sampler's coordinates.
vector<lower=0, upper=1>[P] following;
vector[P] reference;
int<lower=2> J;
vector[J] knots;
array[P, J, 4] real pieces;
