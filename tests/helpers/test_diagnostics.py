import arviz as az
import numpy as np
import pytest

import spindles_bananas as sb
from spindles_bananas._core.display import render_diagnosis
from spindles_bananas.curve import spindle_length


def build_idata(modify=lambda arrays: None):
    rng = np.random.default_rng(1)
    shape = (4, 1000)
    groups = {
        "posterior": {
            "a": rng.normal(size=shape),
            "b": rng.normal(size=(*shape, 2)),
            "fixed": np.ones(shape),
        },
        "sample_stats": {
            "diverging": np.zeros(shape, bool),
            "n_steps": np.full(shape, 7),
            "energy": rng.normal(size=shape),
        },
        "log_likelihood": {"y": rng.normal(size=(*shape, 3))},
    }
    modify({name: values for group in groups.values() for name, values in group.items()})
    return az.from_dict(groups)


def test_converged_fit_passes_and_matches_arviz():
    idata = build_idata()
    diagnosis = sb.diagnose(idata)
    summary = az.summary(idata, var_names=["a", "b"], round_to="none")
    assert diagnosis.ok
    assert (diagnosis.rhat, diagnosis.ess_bulk) == pytest.approx(
        (summary["r_hat"].max(), summary["ess_bulk"].min())
    )


@pytest.mark.parametrize(
    ("name", "index", "value", "problem"),
    [
        ("b", np.s_[0, :, 1], np.linspace(0, 2, 1000), "R-hat"),
        ("a", np.s_[:], np.tile(np.sin(np.arange(1000) / 25), (4, 1)), "bulk ESS"),
        ("a", np.s_[:, :50], np.linspace(-9, -8, 50), "tail ESS"),
        ("diverging", np.s_[2, 5], True, "diverged"),
        ("n_steps", np.s_[2, 5], 1023, "tree depth"),
        ("energy", np.s_[3], np.arange(1000), "E-BFMI"),
        ("y", np.s_[1, 1, 1], np.nan, "not finite"),
    ],
)
def test_each_problem_is_detected_and_displayed(name, index, value, problem):
    diagnosis = sb.diagnose(build_idata(lambda arrays: arrays[name].__setitem__(index, value)))
    assert problem in " ".join(diagnosis.problems)
    assert "FAILED" in render_diagnosis(diagnosis)
    assert "diagnosis-unexpected" in render_diagnosis(diagnosis)


def test_passing_fit_with_meant_to_fail_is_marked_unexpected():
    assert "diagnosis-unexpected" in render_diagnosis(
        sb.diagnose(build_idata(), meant_to_fail=True)
    )


def sample_spindle_model(**options):
    d = np.geomspace(15, 200, 30)
    data = {"N": 30, "d": d, "ell": spindle_length(d, 40, 0.7) + np.resize([-2, 2], 30)}
    defaults = {"chains": 2, "seed": 1, "iter_warmup": 200, "iter_sampling": 300}
    model = sb.stan_model("spindle_vectorized.stan")
    return model.sample(data, show_progress=False, **defaults | options)


@pytest.mark.parametrize(
    "options",
    [{}, {"thin": 7}, {"chains": 1}, {"metric": "dense_e"}, {"chain_ids": [5, 7]}],
    ids=str,
)
def test_saved_warm_up_changes_nothing(options):
    expected = sb.diagnose(az.from_cmdstanpy(sample_spindle_model(**options)))
    saved = sample_spindle_model(save_warmup=True, **options)
    assert len(saved.draws(inc_warmup=True)) > len(saved.draws())
    for save_warmup in (False, True):
        assert sb.diagnose(az.from_cmdstanpy(saved, save_warmup=save_warmup)) == expected


def test_a_changed_maximum_tree_depth_is_respected():
    fit = sample_spindle_model(max_treedepth=2)
    diagnosis = sb.diagnose(az.from_cmdstanpy(fit), max_treedepth=2)
    # diagnose counts a trajectory that U-turns on its last allowed step; Stan may not
    assert diagnosis.at_max_depth >= np.sum(fit.method_variables()["treedepth__"] == 2) > 100
    long_trajectories = build_idata(lambda arrays: arrays["n_steps"].fill(2047))
    assert sb.diagnose(long_trajectories, max_treedepth=12).ok


def test_divergences_are_counted_without_warm_up():
    fit = sample_spindle_model(iter_warmup=0, adapt_engaged=False, step_size=5)
    diagnosis = sb.diagnose(az.from_cmdstanpy(fit))
    assert diagnosis.divergences == fit.method_variables()["divergent__"].sum() > 100


@pytest.mark.parametrize("draw_count", [1, 3, 9])
def test_too_few_draws_fail_without_an_exception(draw_count):
    diagnosis = sb.diagnose(
        az.from_cmdstanpy(sample_spindle_model(chains=1, iter_sampling=draw_count))
    )
    assert "bulk ESS is below 100" in diagnosis.problems


def test_zero_draws_raise_value_error():
    with pytest.raises(ValueError, match="no draws"):
        sb.diagnose(build_idata().isel(draw=slice(0)))


def test_fixed_param_run_with_parameters_fails():
    diagnosis = sb.diagnose(az.from_cmdstanpy(sample_spindle_model(fixed_param=True)))
    assert not diagnosis.ok and "no parameter was sampled" in repr(diagnosis)


@pytest.mark.parametrize("fixed_param", [False, True])
def test_a_program_that_only_simulates_passes(fixed_param):
    program = "generated quantities { real x = std_normal_rng(); int coin = bernoulli_rng(0.5); }"
    model = sb.model_from_text(program, "simulation")
    simulated = model.sample(seed=1, fixed_param=fixed_param, show_progress=False)
    diagnosis = sb.diagnose(az.from_cmdstanpy(simulated))
    assert diagnosis.ok and "no parameter was sampled" in repr(diagnosis)
