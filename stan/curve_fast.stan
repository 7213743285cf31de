// The reports' program for curves: curve.stan with nine shapes, any set of effects, and serial noise
functions {
  vector log_expm1(vector x) {
    return x + log1m_exp(-x);
  }
  
  // The log of the share of a shape's change that remains at u, which is x over about its half. This
  // stays accurate far from half on either side. Each curve is linear in the exponential of it.
  vector compute_log_remaining(int shape, vector log_u, vector steepness,
                               vector log_odds_fast) {
    int n = rows(log_u);
    if (shape == 1) {
      // Michaelis-Menten
      return -log1p_exp(log_u);
    } else if (shape == 2) {
      // Hill, with a slope of at least 0.3: below that a curve shows neither of its ends
      return -log1p_exp((steepness + 0.3) .* log_u);
    } else if (shape == 3) {
      // logistic, whose rate times half always exceeds log(2)
      vector[n] rate = steepness + log(2);
      return -log1p_exp(log_expm1(rate .* exp(log_u)) - log_expm1(rate));
    } else if (shape == 4) {
      // exponential
      return -log(2) * exp(log_u);
    } else if (shape == 5) {
      // The spindle's curve, (1 + 7 / u^3)^(-1 / 3), where 7 puts it at one half when u is 1
      return log1m_exp(-log1p_exp(log(7) - 3 * log_u) / 3 - 1e-100);
    } else if (shape == 6) {
      // Gompertz, exp(-hazard). A floor keeps the hazard from underflowing, and the second term
      // undoes it without a subtraction, which would lose a curve that has hardly begun to rise.
      vector[n] log_hazard = log(log(2)) + steepness .* (1 - exp(log_u));
      return log1m_exp(-exp(log_hazard) - 1e-100)
             - log1p_exp(log(1e-100) - log_hazard);
    } else if (shape == 7) {
      // Two exponentials, whose rates differ by a factor of 2 + steepness
      vector[n] factor = 2 + steepness;
      vector[n] slow = log(2)
                       * exp(log_u - inv_logit(log_odds_fast) .* log(factor));
      return log1p_exp(log_odds_fast - (factor - 1) .* slow)
             - log1p_exp(log_odds_fast) - slow;
    } else if (shape == 8) {
      // A line
      return log1p_exp(log_u);
    }
    // A line in log x
    return log(200 + log_u);
  }
}
data {
  #include effects/data.stanpart
  int<lower=1, upper=9> shape;
  
  // A unit is a group, or a sample within one, and has its own curve. Its five predictors are the
  // curve's heights at two values of x, the logs of half and of the steepness, and the log odds of a
  // fast phase.
  int<lower=1> n_units;
  vector[2 * n_units] log_ends; // every first x, and then every last
  
  // Rows with the same unit, x and random shift form a cell. Any shifts are the last predictors.
  int<lower=1> n_cells;
  int<lower=0, upper=1> has_shifts;
  array[n_cells] int<lower=1, upper=n_units> unit;
  vector[n_cells] log_x;
  vector[n_cells] size_;
  vector[n_cells] mean_y;
  vector[n_cells] within_squares; // sum of squares about mean_y
  // Shifts that each cell has to itself are normal, so they are integrated out. Their sd is this
  // scale times a random effect's sd; an id of 0 means none.
  vector<lower=0>[n_cells] own_shift_scale;
  int<lower=0, upper=n_sds> own_shift_sd_id;
  // The noise of a large cell grows with its own mean, so that its scatter does not pull the curve
  vector<lower=0, upper=1>[n_cells] is_small;
  vector[n_cells] large_cell_mean; // 0 for a small one
  // 1 where y is exactly 0. Such a value is often set and not measured, so it must not be taken
  // to show that noise vanishes at zero.
  vector[n_cells] exact_zero;
  
  // There is one sigma, or one for each group. It is the noise where the curve's height is y_scale.
  int<lower=1> n_sigmas;
  array[n_cells] int<lower=1, upper=n_sigmas> sigma_id;
  vector<lower=0>[n_cells] y_scale;
  vector<lower=0>[n_cells] min_sd; // so that data without noise can be fitted too
  real<lower=0> sigma_prior_sd;
  vector[2] growth_prior; // its mean and sd
  vector[n_sigmas] log_sigma_offset;
  vector<lower=0>[n_sigmas] log_sigma_multiplier;
  real growth_offset;
  real<lower=0> growth_multiplier;
  
  // Noise is independent (0), autoregressive (1), or that of running totals (2), along each series
  int<lower=0, upper=2> serial;
  array[n_cells] int<lower=1, upper=n_cells> previous;
  vector<lower=0, upper=1>[n_cells] has_previous;
  real<lower=0> correlation_prior_sd;
  real correlation_offset;
  real<lower=0> correlation_multiplier;
}
transformed data {
  array[n_units] int units = linspaced_int_array(n_units, 1, n_units);
  array[2 * n_units] int end_unit = append_array(units, units);
  int has_repeats = max(size_) > 1;
}
parameters {
  #include effects/parameters.stanpart
  vector<offset=log_sigma_offset, multiplier=log_sigma_multiplier>[n_sigmas] log_sigma;
  // The log odds of the share of the noise's variance that grows with the mean
  real<offset=growth_offset, multiplier=growth_multiplier> growth;
  vector<offset=correlation_offset, multiplier=correlation_multiplier>[serial
                                                                    == 1] atanh_correlation;
}
transformed parameters {
  real log_noise = mean(log_sigma);
  #include effects/transformed.stanpart
  vector[n_sigmas] sigma = exp(log_sigma);
  jacobian += sum(log_sigma);
  vector[serial == 1] correlation = tanh(atanh_correlation);
}
model {
  #include effects/model.stanpart
  sigma ~ normal(0, sigma_prior_sd);
  growth ~ normal(growth_prior[1], growth_prior[2]);
  atanh_correlation ~ normal(0, correlation_prior_sd);
  
  vector[n_units] first = segment(eta, 1, n_units);
  vector[n_units] last = segment(eta, n_units + 1, n_units);
  vector[n_units] log_half = segment(eta, 2 * n_units + 1, n_units);
  vector[n_units] steepness = exp(segment(eta, 3 * n_units + 1, n_units));
  vector[n_units] log_odds_fast = segment(eta, 4 * n_units + 1, n_units);
  
  vector[2 * n_units] at_ends = compute_log_remaining(shape,
                                  log_ends - log_half[end_unit],
                                  steepness[end_unit],
                                  log_odds_fast[end_unit]);
  vector[n_units] at_first = head(at_ends, n_units);
  vector[n_units] rise = (last - first)
                         ./ expm1(tail(at_ends, n_units) - at_first);
  vector[n_cells] at_x = compute_log_remaining(shape, log_x - log_half[unit],
                           steepness[unit], log_odds_fast[unit]);
  vector[n_cells] mu = first[unit]
                       + rise[unit] .* expm1(at_x - at_first[unit]);
  
  // A running total gains variance in proportion to each step that it takes
  vector[n_cells] height = serial == 2
                           ? sqrt(
                                  square(mu - has_previous .* mu[previous])
                                  + 1e-6 * square(y_scale))
                             .* y_scale
                           : square(large_cell_mean + is_small .* mu)
                             + exact_zero .* square(y_scale);
  vector[n_cells] variance = square(sigma)[sigma_id]
                             .* (inv_logit(-growth) * square(y_scale)
                                 + inv_logit(growth) * height)
                             + square(min_sd);
  vector[n_cells] residual = mean_y - mu;
  if (has_shifts) {
    residual -= tail(eta, n_cells);
  }
  if (serial == 1) {
    residual = residual - correlation[1] * has_previous .* residual[previous];
    variance ./= 1 - square(correlation[1]) * (1 - has_previous);
  } else if (serial == 2) {
    residual = residual - has_previous .* residual[previous];
  }
  if (has_repeats) {
    target += -0.5
              * (dot_product(size_ - 1, log(variance))
                 + sum(within_squares ./ variance));
    variance ./= size_;
  }
  if (own_shift_sd_id) {
    variance += square(random_effect_sd[own_shift_sd_id])
                * square(own_shift_scale);
  }
  target += normal_lupdf(residual | 0, sqrt(variance));
}

