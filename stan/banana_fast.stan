functions {
  #include functions/grouping.stanfunctions
  #include functions/negative_binomial.stanfunctions
}
data {
  int<lower=0> n; // number of cells
  int<lower=1> n_slices;
  array[n] int<lower=0> amyloplasts; // count in each cell
  array[n] real<lower=0> day; // days since day 1
  array[n] int<lower=1, upper=n_slices> slice;
  real<lower=0> prior_phi_scale;
}
transformed data {
  vector[n] y = to_vector(amyloplasts);
  
  // Cells from one slice on one day form a group, summarized by its size and total count
  array[n] int id = group_ids(slice, to_vector(day));
  int G = n_groups(id);
  array[G] int group_slice = slice[group_members(id)];
  vector[G] group_day = to_vector(day[group_members(id)]);
  vector[G] group_size = group_sizes(id);
  vector[G] total = group_sums(y, id, G);
  
  // gamma(y + phi) / gamma(phi) is the product of k + phi for k from 0 to y - 1. For small counts
  // those logarithms cost less than lgammas, and every count above k shares the one for k.
  int max_small_count = 50; // any limit gives the same posterior; this one caps the logarithms at 49
  array[n] int is_large;
  vector[max_small_count] exceedances = zeros_vector(max_small_count);
  int K = 0;
  for (i in 1 : n) {
    is_large[i] = amyloplasts[i] > max_small_count;
    if (!is_large[i] && amyloplasts[i] > 1) {
      exceedances[1 : amyloplasts[i] - 1] += 1;
      K = max(K, amyloplasts[i] - 1);
    }
  }
  vector[K] k = cumulative_sum(ones_vector(K));
  vector[K] n_above = exceedances[1 : K]; // how many small counts exceed k
  
  // The distinct large counts and their frequencies
  int n_large = sum(is_large);
  vector[n_large] large_counts = y[nonzero_rows(is_large)];
  array[n_large] int count_id = group_ids(large_counts);
  vector[n_groups(count_id)] counts = large_counts[group_members(count_id)];
  vector[n_groups(count_id)] frequency = group_sizes(count_id);
  
  // A normal approximation to the posterior, by iteratively reweighted least squares. It sets only
  // the offsets and multipliers, so it affects the sampler's speed and not the posterior.
  vector[n_slices] mean_day; // weighted, so that level and decline are uncorrelated there
  vector[n_slices] level_estimate;
  vector[n_slices] level_scale;
  vector[n_slices] decline_estimate;
  vector[n_slices] decline_scale;
  real inv_phi = 1;
  vector[G] log_mu = log((total + 0.5) ./ group_size); // the 0.5 keeps it finite
  for (iteration in 1 : 10) {
    vector[G] mu = exp(log_mu);
    vector[G] weight = group_size .* mu ./ (1 + inv_phi * mu); // precision of a group's log mean
    // The 0.1 keeps log_mu finite for a group of zeros, the 2 limits an upward step, and each 1e-9
    // below prevents a division by zero
    vector[G] working_response = log_mu
                                 + fmin(
                                        (total + 0.1) ./ (group_size .* mu)
                                        - 1, 2);
    vector[n_slices] level_precision = group_sums(weight, group_slice,
                                                  n_slices)
                                       + 1e-9;
    mean_day = group_sums(weight .* group_day, group_slice, n_slices)
               ./ level_precision;
    vector[G] centred_day = group_day - mean_day[group_slice];
    vector[n_slices] decline_precision = group_sums(
                                                    weight
                                                    .* square(centred_day),
                                                    group_slice, n_slices)
                                         + 1e-9;
    level_estimate = group_sums(weight .* working_response, group_slice,
                                n_slices)
                     ./ level_precision;
    decline_estimate = group_sums(weight .* centred_day .* working_response,
                                  group_slice, n_slices)
                       ./ decline_precision;
    level_scale = inv_sqrt(level_precision);
    decline_scale = inv_sqrt(decline_precision);
    log_mu = level_estimate[group_slice]
             + centred_day .* decline_estimate[group_slice];
    
    // A count's variance is fitted + inv_phi * fitted^2. Estimate inv_phi by the weighted method
    // of moments, and keep phi_rec between 0.01 and about 3.
    vector[n] fitted = exp(log_mu)[id];
    vector[n] cell_weight = inv_square(1 + inv_phi * fitted);
    inv_phi = dot_product(cell_weight, square(y - fitted) - fitted)
              / (dot_product(cell_weight, square(fitted)) + 1e-9);
    inv_phi = fmin(fmax(inv_phi, 1e-4), 10);
  }
  // A cell's information about log phi_rec is the squared fraction of its variance that exceeds a
  // Poisson's. With no information, the 1 leaves the scale near that of the prior.
  real information = dot_product(group_size,
                                 square(inv_logit(log_mu + log(inv_phi))));
  real phi_rec_scale = inv_sqrt(1 + information);
}
parameters {
  // The sampler moves (value - offset) / multiplier, and these are close to standard normals
  vector<offset=decline_estimate, multiplier=decline_scale>[n_slices] decline;
  vector<offset=level_estimate - mean_day .* decline, multiplier=level_scale>[n_slices] initial_amyloplasts;
  real<offset=log(inv_phi) / 2, multiplier=phi_rec_scale> log_phi_rec;
}
transformed parameters {
  real phi_rec = exp(log_phi_rec);
  real phi = inv_square(phi_rec);
  
  jacobian += log_phi_rec; // the prior is stated for phi_rec, not for its logarithm
}
model {
  phi_rec ~ normal(0, prior_phi_scale); // half-normal
  
  // The term that does not involve the mean, for small counts and then for large ones
  target += dot_product(n_above, log(k + phi)) - sum(n_above) * log(phi);
  if (n_large) {
    target += nb_count_term(counts, frequency, phi);
  }
  // The term that does; fma(a, b, c) is a .* b + c in one operation
  vector[G] log_mean = fma(group_day, decline[group_slice],
                           initial_amyloplasts[group_slice]);
  target += nb_mean_term(total, group_size, log_mean, phi);
}
generated quantities {
  array[n] int y_rep; // a replicate of the data
  vector[n] log_lik; // for comparing models
  for (i in 1 : n) {
    real log_mean = initial_amyloplasts[slice[i]]
                    + day[i] * decline[slice[i]];
    y_rep[i] = neg_binomial_2_log_rng(log_mean, phi);
    log_lik[i] = neg_binomial_2_log_lpmf(amyloplasts[i] | log_mean, phi);
  }
}

