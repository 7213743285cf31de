functions {
  #include functions/grouping.stanfunctions
  #include functions/negative_binomial.stanfunctions
  #include functions/hurdle.stanfunctions
  
  // Suppose that sd_ * z, with z a standard normal, is measured as `residual` with precision
  // `weight`. Then these are the posterior mean and sd of z.
  vector z_mean(real sd_, vector weight, vector residual) {
    return sd_ * weight .* residual ./ (1 + square(sd_) * weight);
  }
  
  vector z_sd(real sd_, vector weight) {
    return inv_sqrt(1 + square(sd_) * weight);
  }
  
  // The precision with which a sample measures its slice: variances add, 1 / weight + sd_sample^2
  matrix marginal_precision(data matrix weight, real sd_sample) {
    return weight ./ (1 + square(sd_sample) * weight);
  }
  
  // z_mean for slices, each measured by a row of samples; multiplying by ones adds up the rows
  vector z_slice_mean(real sd_slice, matrix weight, matrix residual) {
    vector[cols(residual)] ones = ones_vector(cols(residual));
    return sd_slice * (weight .* residual) * ones
           ./ (1 + square(sd_slice) * (weight * ones));
  }
}
data {
  int<lower=0> n; // number of cells
  int<lower=1> n_slices;
  int<lower=1> n_days; // number of days on which cells were counted
  array[n] int<lower=0> amyloplasts;
  array[n] int<lower=1, upper=n_slices> slice;
  array[n] int<lower=1, upper=n_days> visit; // 1 on the first of those days, 2 on the second, ...
  vector[n_days] day; // days since day 1, at each visit
  int<lower=0, upper=1> dispersion_by_day; // 0: one dispersion for all days
  int<lower=0, upper=1> sample_effects; // 0: no differences between samples of one slice
}
transformed data {
  // Samples are numbered in the order in which to_vector reads a matrix
  int G = n_slices * n_days;
  array[n] int id;
  for (i in 1 : n) {
    id[i] = slice[i] + n_slices * (visit[i] - 1);
  }
  array[G] int sample_visit;
  array[G] int sample_slice;
  for (g in 1 : G) {
    sample_visit[g] = (g - 1) %/% n_slices + 1;
    sample_slice[g] = (g - 1) % n_slices + 1;
  }
  int n_nonzero = size(nonzero_rows(amyloplasts)); // cells that hold starch
  array[n_nonzero] int nonzero_index = nonzero_rows(amyloplasts);
  vector[n_nonzero] y = to_vector(amyloplasts[nonzero_index]);
  vector[G] n_cells = group_sums(ones_vector(n), id, G);
  vector[G] n_nonzero_cells = group_sums(ones_vector(n_nonzero),
                                         id[nonzero_index], G);
  vector[G] n_empty_cells = n_cells - n_nonzero_cells;
  vector[G] total = group_sums(y, id[nonzero_index], G);
  
  // The distinct counts of each day in turn, and their frequencies. Those of day t run from
  // day_end[t] + 1 to day_end[t + 1].
  array[n_nonzero] int count_id = group_ids(visit[nonzero_index], y);
  int K = n_groups(count_id);
  vector[K] counts = y[group_members(count_id)];
  vector[K] frequency = group_sizes(count_id);
  vector[n_days] n_distinct = group_sums(ones_vector(K),
                                         visit[nonzero_index[group_members
                                         (count_id)]], n_days);
  array[n_days + 1] int day_end = zeros_int_array(n_days + 1);
  for (t in 1 : n_days) {
    day_end[t + 1] = day_end[t] + to_int(n_distinct[t]);
  }
  
  // Normal approximations to each sample's log mu and log odds, with precisions as weights. They
  // set only offsets and multipliers, so they affect the sampler's speed and not the posterior.
  
  // Half a pseudo-observation of 2 keeps the mean defined, and above 1
  vector[G] nonzero_mean = (total + 1) ./ (n_nonzero_cells + 0.5);
  // Each day's (sd / mean)^2 within samples. One pseudo-observation of 0.2, for an sd of 45% of
  // the mean, keeps it above 0 when the counts are few or all equal.
  vector[G] sum_squares = group_sums(
                                     square(
                                            y
                                            ./ nonzero_mean[id[nonzero_index]]
                                            - 1),
                                     id[nonzero_index], G);
  vector[n_days] cv2 = (group_sums(sum_squares, sample_visit, n_days) + 0.2)
                       ./ (group_sums(fmax(n_nonzero_cells - 1, 0),
                                      sample_visit, n_days)
                           + 1);
  // Zero truncation puts nonzero_mean above mu: by 0 if cv2 is small, and by 1 if phi is 1. The
  // last term interpolates between these cases; the 10 puts its midpoint at cv2 = 0.3.
  vector[G] log_mu_estimate = log(
                                  nonzero_mean - 1
                                  + inv(1 + square(cv2[sample_visit]) * 10));
  // log(nonzero_mean) has the precision n_nonzero_cells / cv2. The delta method gives that of
  // log(nonzero_mean - 1), which is near 0 for a sample of ones.
  vector[G] mu_weight = n_nonzero_cells .* square(1 - inv(nonzero_mean))
                        ./ cv2[sample_visit];
  matrix[n_slices, n_days] log_mu_matrix = to_matrix(log_mu_estimate,
                                                     n_slices, n_days);
  matrix[n_slices, n_days] weight_matrix = to_matrix(mu_weight, n_slices,
                                                     n_days);
  // A pseudocount of 0.5 keeps the log odds finite. Their precision is n * p * (1 - p).
  vector[G] logit_estimate = log(
                                 (n_empty_cells + 0.5)
                                 ./ (n_nonzero_cells + 0.5));
  vector[G] logit_weight = n_empty_cells .* n_nonzero_cells
                           ./ fmax(n_cells, 1);
  vector[G] sample_day = day[sample_visit];
  int E = G * sample_effects; // the number of sample effects of each kind: G, or none
}
parameters {
  real initial; // log of mu on day 1, in a typical slice
  real decline; // change in log mu per day
  vector[n_days] logit_empty_day; // log odds that a cell is empty, in a typical sample
  // phi_rec is about phi_raw / 20, so chains start with it near 0.5, and a unit step moves it 0.1
  vector<offset=10, multiplier=2>[dispersion_by_day ? n_days : 1] phi_raw;
  real<lower=0> sd_slice; // how much slices differ in log mu
  real<lower=0> sd_sample; // how much further samples differ in log mu
  real<lower=0> sd_empty; // how much samples differ in the log odds of being empty
  // Each offset and multiplier approximates an effect's mean and sd, given the parameters above
  
  vector<offset=z_slice_mean(sd_slice,
                             marginal_precision(weight_matrix,
                               sample_effects * sd_sample),
                             log_mu_matrix
                             - rep_matrix(initial + decline * day', n_slices)),
         multiplier=z_sd(sd_slice,
                         marginal_precision(weight_matrix,
                           sample_effects * sd_sample)
                         * ones_vector(n_days))>[n_slices] z_slice;
  
  vector<offset=z_mean(sd_sample, mu_weight,
                       log_mu_estimate - initial - decline * sample_day
                       - sd_slice * z_slice[sample_slice])[1 : E],
         multiplier=z_sd(sd_sample, mu_weight[1 : E])>[E] z_sample;
  
  vector<offset=z_mean(sd_empty, logit_weight,
                       logit_estimate - logit_empty_day[sample_visit])[1 : E],
         multiplier=z_sd(sd_empty, logit_weight[1 : E])>[E] z_empty;
}
transformed parameters {
  // A lower bound would have the sampler move log phi_rec, whose left tail is long when counts are
  // nearly Poisson. This softplus is linear above about 0.1, and exponential only below about
  // 1 / 20, where overdispersion is too small for the counts to identify.
  vector[dispersion_by_day ? n_days : 1] phi_rec = log1p_exp(phi_raw) / 20; // 1 / sqrt(phi)
  jacobian += sum(log_inv_logit(phi_raw)); // log of its derivative, less the constant log(20)
  
  // One entry for each sample: slices down, days across
  matrix[n_slices, n_days] log_mu;
  matrix[n_slices, n_days] logit_empty;
  vector[n_days] phi;
  
  log_mu = rep_matrix(initial + decline * day', n_slices);
  log_mu += rep_matrix(sd_slice * z_slice, n_days);
  logit_empty = rep_matrix(logit_empty_day', n_slices);
  if (sample_effects) {
    log_mu += to_matrix(sd_sample * z_sample, n_slices, n_days);
    logit_empty += to_matrix(sd_empty * z_empty, n_slices, n_days);
  }
  for (t in 1 : n_days) {
    phi[t] = 1 / phi_rec[dispersion_by_day ? t : 1] ^ 2;
  }
}
model {
  initial ~ normal(log(15), 1); // from 2 to 100 amyloplasts
  decline ~ normal(0, 0.25); // at the extreme, mu halves or doubles in a day and a half
  logit_empty_day ~ normal(0, 2.5); // from 1% to 99% of cells empty
  phi_rec ~ normal(0, 1); // as in the published model
  sd_slice ~ normal(0, 0.5); // twofold differences would be no surprise
  sd_sample ~ normal(0, 0.5);
  sd_empty ~ normal(0, 1);
  z_slice ~ std_normal();
  z_sample ~ std_normal();
  z_empty ~ std_normal();
  
  // The zeros: a binomial for each sample, without its constant
  target += dot_product(n_empty_cells, to_vector(logit_empty))
            - dot_product(n_cells, log1p_exp(to_vector(logit_empty)));
  // The nonzero counts, as the two terms of negative_binomial.stanfunctions
  target += truncated_nb_mean_term(total, n_nonzero_cells, to_vector(log_mu),
              phi[sample_visit]);
  for (t in 1 : n_days) {
    target += nb_count_term(counts[day_end[t] + 1 : day_end[t + 1]],
                            frequency[day_end[t] + 1 : day_end[t + 1]],
                            phi[t]);
  }
}
generated quantities {
  array[n] int y_rep;
  vector[n] log_lik;
  for (i in 1 : n) {
    int s = slice[i];
    int t = visit[i];
    y_rep[i] = hurdle_rng(logit_empty[s, t], log_mu[s, t], phi[t]);
    log_lik[i] = hurdle_lpmf(amyloplasts[i] | logit_empty[s, t],
                             log_mu[s, t], phi[t]);
  }
}

