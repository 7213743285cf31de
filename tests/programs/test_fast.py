"""The fast programs against the plain ones, on data that they were not tuned to."""

import arviz as az
import numpy as np
import pytest

import spindles_bananas as sb
from benchmarks.inputs import BANANAS, PROGRAMS, SPINDLES
from spindles_bananas import speed
from spindles_bananas.stan_data import banana_data, hurdle_data, spindle_data

CASES = [("spindle", name) for name in SPINDLES]
CASES += [(kind, name) for kind in ("banana", "hurdle") for name in BANANAS]


def build_data(kind, name):
    if kind == "spindle":
        return spindle_data(SPINDLES[name]())
    if kind == "banana":
        return banana_data(BANANAS[name](), 1)
    return hurdle_data(BANANAS[name]())


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_log_densities_agree(kind, name):
    plain, fast, _ = PROGRAMS[kind]
    data = build_data(kind, name)
    # One draw from each of five chains: a single short chain may never leave its first point
    options = {"chains": 5, "iter_warmup": 60, "iter_sampling": 1, "max_treedepth": 5}
    models = sb.stan_model(plain), sb.stan_model(fast)
    fit = models[1].sample(data, seed=1, sig_figs=17, show_progress=False, **options)
    draws = fit.stan_variables()
    variables = set(draws) - {"y_rep", "log_lik"}
    points = [{variable: draws[variable][i] for variable in variables} for i in range(5)]
    # The hurdle's multipliers vary, so its Jacobian is left to the comparison of posteriors
    options = {"jacobian": kind != "hurdle", "sig_figs": 17}
    plain_lp, fast_lp = np.array(
        [
            [model.log_prob(point, data, **options)["lp__"].item() for point in points]
            for model in models
        ]
    )
    tolerance = 1e-10 * np.abs([plain_lp, fast_lp]).max() + 1e-7
    assert len(set(plain_lp)) == 5 and np.ptp(plain_lp) > 100 * tolerance, (
        "the densities vary too little"
    )
    assert np.ptp(plain_lp - fast_lp) < tolerance


# Plain programs are slow on many rows, so those cases compare only log densities
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind, name in CASES
        if "rows" not in name and (kind != "hurdle" or name == "one slice")
    ],
)
def test_posteriors_agree(kind, name):
    plain, fast, parameters = PROGRAMS[kind]
    data = build_data(kind, name)
    fits = [
        sb.stan_model(program).sample(data, seed=seed, adapt_delta=0.95, show_progress=False)
        for seed, program in enumerate([plain, fast])
    ]
    assert set(fits[0].stan_variables()) <= set(fits[1].stan_variables())
    fits = [az.from_cmdstanpy(fit) for fit in fits]
    # Stuck chains would pass through their large errors; converged ones have an ESS of 600 or more
    assert min(speed.smallest_ess(fit, parameters) for fit in fits) > 100
    # The largest of up to 22 z-scores exceeds 4 one time in 700, and 5 almost never
    assert speed.largest_shift(*fits, parameters) < 5


@pytest.mark.parametrize("kind", ["spindle", "banana"])
def test_quick_settings_preserve_a_standardized_posterior(kind):
    _, fast, parameters = PROGRAMS[kind]
    model, data = sb.stan_model(fast), build_data(kind, "other parameters")
    default, _ = speed.timed_fit(model, data, 1)
    quick, _ = speed.timed_fit(model, data, 2, **speed.QUICK)
    assert speed.smallest_ess(quick, parameters) > 1500  # about 2,800 ± 200
    assert speed.largest_shift(default, quick, parameters) < 5


def test_quick_settings_diverge_on_weakly_informative_data():
    data = spindle_data(SPINDLES["large droplets only"]())
    idata, _ = speed.timed_fit(sb.stan_model("spindle_fast.stan"), data, 1, **speed.QUICK)
    assert sb.diagnose(idata).divergences > 0  # there are hundreds


def test_smallest_ess_includes_tail_ess():
    rng = np.random.default_rng(1)
    # The sign is independent from draw to draw, but the size changes only every 20 draws
    x = rng.choice([-1, 1], (4, 1000)) * abs(rng.normal(size=(4, 50))).repeat(20, axis=1)
    idata = az.from_dict({"posterior": {"x": x}, "sample_stats": {"lp": x}})
    assert speed.smallest_ess(idata, ["x"]) < 1000 < az.ess(idata)["x"].item()


def test_the_fast_spindle_program_samples_the_prior_when_there_are_no_data():
    fit = sb.stan_model("spindle_fast.stan").sample(
        {"N": 0, "d": [], "ell": []}, seed=1, show_progress=False
    )
    summary = az.summary(az.from_cmdstanpy(fit), round_to="none")
    # Three comparisons at 4 errors: about 1 false positive in 5,000
    for name, mean in {"log10_phi": 1.5, "gamma_": 0.5, "sigma": 10 * np.sqrt(2 / np.pi)}.items():
        assert abs(summary["mean"][name] - mean) < 4 * summary["mcse_mean"][name]
