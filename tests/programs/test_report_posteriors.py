"""Test the reports' posteriors against the plain programs', and importance sampling against NUTS."""

import arviz as az
import numpy as np
import polars as pl
import pytest
from programs.report_references import simulate_curve_table
from scipy import stats
from support import build_nbinom

import spindles_bananas as sb
from benchmarks.trial.count_files import PAIR, build_grid, draw_effects
from spindles_bananas import speed
from spindles_bananas.own import sampling
from spindles_bananas.own.estimates import Key
from spindles_bananas.own.findings import Extension
from spindles_bananas.own.models import counts, curves
from spindles_bananas.own.models.curve_building import build_curve
from spindles_bananas.own.outcomes import COUNTS, CURVE
from spindles_bananas.own.reading import Table


def sample_plain_program(program, data):
    fit = sb.stan_model(program).sample(
        data, seed=1, adapt_delta=0.95, sig_figs=12, show_progress=False
    )
    return az.from_cmdstanpy(fit)


def assert_same_posterior(plain_idata, fast_draws):
    """Assert that means and sds agree within 4.5 MCSE, a false positive rate of about 0.0001."""
    posterior = {name: np.asarray(draws) for name, draws in fast_draws.items()}
    fast_idata = az.from_dict({"posterior": posterior})
    assert speed.largest_shift(plain_idata, fast_idata, list(fast_draws)) < 4.5


def test_fast_counts_posterior_matches_plain_program():
    rng = np.random.default_rng(1)
    frame = build_grid(4, group=PAIR, time=[-1.0, 1.0], sample="abc")
    frame = frame.with_columns(sample=pl.concat_str(pl.all()))
    exposure = rng.uniform(1, 3, len(frame))
    rate = exposure * rng.gamma(5, 1, len(frame)) * np.exp(draw_effects(rng, 0.4, frame, "sample"))
    y = rng.poisson(rate)
    frame = frame.with_columns(count=y, per=exposure)
    totals = frame.group_by("group").agg(pl.sum("count", "per")).sort("group")
    prior_centres = np.log((totals["count"] + 0.5) / totals["per"]).to_numpy()
    data = {
        "n": len(y),
        "n_groups": 2,
        "n_samples": 12,
        "y": y,
        "t": frame["time"].to_numpy(),
        "per": exposure,
        "group": frame["group"].rank("dense").to_numpy(),
        "sample_": frame["sample"].rank("dense").to_numpy(),
        "rough": prior_centres,
    }
    plain_idata = sample_plain_program("counts.stan", data)
    table = Table(frame, {"time": "time"}, "simulated", outcome=COUNTS)
    fast_posterior = counts.fit(table, "negative_binomial").idata.posterior
    effect = fast_posterior["effect"].values
    fast_draws = {
        "intercept": effect[..., :2] + prior_centres,
        "slope": effect[..., 2:4],
        "phi_rec": fast_posterior["dispersion"][..., 0],
        "sd_sample": 0.5 * fast_posterior["random_effect_sd"][..., 0],
    }
    assert_same_posterior(plain_idata, fast_draws)

    draw = plain_idata.posterior.isel(chain=0, draw=0)
    expected_log_lik = build_nbinom(
        np.exp(draw["log_mu"].values), draw["phi_rec"].item() ** -2
    ).logpmf(y)
    np.testing.assert_allclose(draw["log_lik"], expected_log_lik, atol=1e-6)


def test_fast_curve_posterior_matches_plain_program():
    frame = build_grid(4, x=[1.0, 2.0, 4.0, 8.0, 16.0])
    x = frame["x"].to_numpy()
    y = np.random.default_rng(1).normal(50 * x / (3 + x), 3)
    data = {
        "n": 20,
        "n_groups": 1,
        "group": [1] * 20,
        "x": x,
        "y": y,
        "x_last": [16],
        "typical_x": 4,
        "rough_top": [np.median(y[-4:])],
    }
    plain_idata = sample_plain_program("curve.stan", data)
    table = Table(
        frame.with_columns(y=y), {"x": "x"}, "simulated", shape="michaelis_menten", outcome=CURVE
    )
    fast_posterior = curves.fit(table, "michaelis_menten").idata.posterior
    fast_draws = {
        "plateau": fast_posterior["plateau"].values[..., None],
        "half": fast_posterior["half"].values[..., None],
        "growth": fast_posterior["growth"],
        "sigma": fast_posterior["sigma"][..., 0] * np.sqrt(np.mean(y**2)),
    }
    assert_same_posterior(plain_idata, fast_draws)

    draw = plain_idata.posterior.isel(chain=0, draw=0)
    expected_log_lik = stats.norm.logpdf(y, draw["mu"], draw["noise"])
    np.testing.assert_allclose(draw["log_lik"], expected_log_lik, atol=1e-6)


@pytest.mark.parametrize(
    "added", [(), (Extension("spread", ("group",)),)], ids=["shared sigma", "own sigmas"]
)
def test_importance_sampling_matches_nuts(added):
    frame = build_grid(2, group="ABCDEFGH", x=np.geomspace(0.1, 100, 7))
    rng, x = np.random.default_rng(1), frame["x"].to_numpy()
    half = 3 * np.exp(draw_effects(rng, 0.4, frame, "group"))
    y = rng.normal(10 + 90 / (1 + (half / x) ** 1.3), 3)
    table = Table(frame.with_columns(y=y), {}, "simulated", shape="hill", outcome=CURVE)
    model = build_curve(table, "hill", added=added)
    importance = sampling.sample_posterior(model, sampling.EFFORT)
    nuts = sampling.run_nuts(model, sampling.EFFORT)
    assert importance.method == "importance"
    assert len(importance.pareto_k) == 8, "some groups fell back to NUTS"
    assert nuts.is_usable

    keys = [Key(name, group) for name in ("start", "plateau", "half") for group in "ABCDEFGH"]
    actual, expected = (
        np.quantile([estimands[key].draws for key in keys], [0.025, 0.5, 0.975], axis=1)
        for estimands in map(model.compute_estimands, (importance.draws, nuts.draws))
    )
    width = expected[2] - expected[0]
    # With an ESS of 400, a median's standard error is 0.016 widths, and a width's is 5%
    assert np.max(abs(actual[1] - expected[1]) / width) < 0.08
    assert np.mean((actual[2] - actual[0]) / width) == pytest.approx(1, abs=0.05)


def test_plate_with_few_residual_degrees_of_freedom_is_not_separable():
    """Importance sampling fixes the shared sigma, which would narrow this plate's intervals."""
    frame = build_grid(1, group="ABCDEFGH", x=np.geomspace(0.1, 100, 7))
    assert not build_curve(simulate_curve_table(frame, "hill"), "hill").is_separable
