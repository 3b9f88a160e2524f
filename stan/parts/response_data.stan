// The events' response. The paper's model has it in the K cells. The table likelihood `folds` those
// into B bins, and has E templates for the energy scale and A for the angular scale.
int<lower=0, upper=1> folds;
int<lower=1> B;
int<lower=1> E;
int<lower=0, upper=2> A;
array[folds * C] matrix[B, K] fold;
array[folds * C, E + A] vector[B] template_exposure;
array[C] int<lower=0, upper=1> has_offsets; // a source does
array[E + A] matrix[sum(reach), B] response; // rates from a unit flux

// The logarithms of the energy scale and the angular scale.
array[2] int<lower=0, upper=P> scale_of; // 0 stands for the value in scale_middle
array[2] real scale_middle;
int first_node;
real<lower=0> nodes_per_e_fold;
