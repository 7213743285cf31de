functions {
  #include functions/grouping.stanfunctions
}
data {
  int<lower=0> N; // number of spindles
  vector<lower=0>[N] d; // droplet diameter (µm)
  vector[N] ell; // spindle length (µm)
}
transformed data {
  array[N] int id = group_ids(d); // droplets of equal diameter share an id
  int G = n_groups(id);
  vector[G] group_size = group_sizes(id);
  vector[G] mean_ell = group_sums(ell, id, G) ./ group_size; // µm
  real within = dot_self(ell - mean_ell[id]); // within-group sum of squares (µm²)
  vector[G] inv_d3 = fmax(d[group_members(id)], 1e-30) .^ -3; // µm⁻³, finite even if d is 0
  
  // 1 / mu^3 is linear in 1 / gamma^3 and 1 / phi^3, with these coefficients. Both they and the
  // means are scaled so that a group's squared residual counts once for each of its spindles:
  // dividing 1 / mu^3 by group_size^1.5 multiplies mu by sqrt(group_size).
  matrix[G, 2] design = append_col(inv_d3 ./ group_size .^ 1.5,
                                   group_size .^ -1.5);
  vector[G] scaled_ell = sqrt(group_size) .* mean_ell;
  
  // A Laplace approximation in (logit gamma, log10 phi), by Gauss-Newton steps. It sets only the
  // offsets and multipliers, so it affects the sampler's speed and not the posterior.
  // The steps start from gamma = 0.5 and phi = the mean length.
  vector[2] mode = [0, log10(fmax(sum(ell), 1) / max(N, 1))]';
  matrix[2, 2] precision;
  real residual_variance; // µm²
  for (iteration in 1 : 25) {
    real gamma_estimate = inv_logit(mode[1]);
    // 0 for small droplets, 1 on the plateau
    vector[G] saturation = inv(
                               1
                               + (10 ^ mode[2] / gamma_estimate) ^ 3 * inv_d3);
    vector[G] mu = 10 ^ mode[2] * cbrt(saturation);
    // The derivatives of mu with respect to the two coordinates
    matrix[G, 2] mu_jacobian = append_col(
                                          mu .* (1 - saturation)
                                          * (1 - gamma_estimate),
                                          mu .* saturation * log(10));
    // Normal approximations to the priors keep the steps finite if the data are uninformative.
    // Under beta(1.1, 1.1), logit gamma has an sd of 1.7.
    vector[2] prior_precision = [1 / square(1.7), 1 / square(0.75)]';
    residual_variance = (within
                         + dot_product(group_size, square(mean_ell - mu)))
                        / max(N - 2, 1) + 1e-12;
    residual_variance = N > 3 ? residual_variance : 100; // the prior's scale, squared
    precision = add_diag(
                         mu_jacobian'
                         * diag_pre_multiply(group_size, mu_jacobian)
                         / residual_variance, prior_precision);
    vector[2] gradient = mu_jacobian' * (group_size .* (mean_ell - mu))
                         / residual_variance
                         - prior_precision .* (mode - [0, 1.5]');
    vector[2] newton_step = precision \ gradient;
    mode += newton_step / fmax(1, 2 * norm2(newton_step)); // no step longer than 0.5
  }
  matrix[2, 2] covariance = inverse(precision);
  real gamma_mode = inv_logit(mode[1]);
  // The regression coefficient of log10 phi on logit gamma. It is set to 0 if the sd of log10 phi
  // exceeds 0.05 (12% of phi), where the dependence is no longer linear.
  real logit_slope = covariance[2, 2] < square(0.05)
                     ? covariance[1, 2] / covariance[1, 1] : 0;
  real slope = logit_slope / (gamma_mode * (1 - gamma_mode)); // per unit of gamma, not of its logit
  real gamma_scale = sqrt(covariance[1, 1]);
  real phi_scale = sqrt(covariance[2, 2] - logit_slope * covariance[1, 2]); // conditional on gamma
}
parameters {
  // The sampler moves (value - offset) / multiplier: nearly standard normals
  real<offset=mode[1], multiplier=gamma_scale> logit_gamma;
  real<offset=mode[2] + slope * (inv_logit(logit_gamma) - gamma_mode),
       multiplier=phi_scale> log10_phi;
  // N measurements fix log sigma to about 1 / sqrt(2 N); the 1 stands for the prior
  real<offset=log(residual_variance) / 2, multiplier=inv_sqrt(2.0 * N + 1)> log_sigma;
}
transformed parameters {
  real gamma_ = inv_logit(logit_gamma);
  real phi = 10 ^ log10_phi; // µm
  real sigma = exp(log_sigma); // µm
  
  // The priors are stated for gamma_ and sigma, not for the logit and the logarithm
  jacobian += log(gamma_) + log1m(gamma_) + log_sigma;
}
model {
  log10_phi ~ normal(1.5, 0.75); // from about 1 µm to about 1 mm
  gamma_ ~ beta(1.1, 1.1); // the spindle must fit in its droplet
  sigma ~ normal(0, 10); // half-normal, because sigma has a lower bound of 0
  
  vector[2] inverse_cubes = [gamma_ ^ -3, phi ^ -3]';
  real between = squared_distance(scaled_ell,
                                  (design * inverse_cubes) .^ (-1.0 / 3));
  target += -N * log(sigma) - (within + between) / (2 * square(sigma));
}

