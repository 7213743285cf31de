"""The conclusions of the chapters on speed and calibration, asserted on their results.

Every limit on a random quantity is at least four of its Monte Carlo errors from the expected value,
so its false positive rate is below 1 in 10,000, unless a comment gives another rate.
"""

import numpy as np
import polars as pl
import pytest

from spindles_bananas import calibration


def test_optimizations_preserve_the_posterior_and_reduce_steps(chapter):
    results = chapter("own/fast")
    # The largest of about fifty z-scores
    assert all(row["shift"] < 5 for row in results.rows.values())
    # Between seeds, the number of steps varies by 6% and a tail ESS by about 300
    steps = {name: row["steps per draw"] for name, row in results.rows.items()}
    assert 0.7 < steps["grouped"] / steps["vectorized"] < 1.4
    assert steps["fast, quick"] < steps["fast"] < 0.9 * steps["grouped"]
    assert steps["banana, quick"] < steps["banana, fast"] < 0.9 * steps["banana"]
    assert min(results.rows[name]["ESS"] for name in ("fast, quick", "banana, quick")) > 1000


def test_the_hurdle_programs_differ_by_a_constant(chapter):
    densities = chapter("own/fast").densities
    assert np.ptp(densities["plain"].to_numpy()) > 100
    assert np.ptp(densities["difference"].to_numpy()) < 1e-6


class TestCalibration:
    @pytest.fixture
    def results(self, chapter):
        return chapter("own/calibration")

    @pytest.mark.parametrize(("model", "simulation_count"), [("spindles", 200), ("bananas", 100)])
    def test_the_fast_programs_are_calibrated(self, results, model, simulation_count):
        sbc_results = getattr(results, model)
        counts = dict(calibration.outcomes(sbc_results).iter_rows())
        assert counts["passed"] + counts["warned"] + counts["failed"] == simulation_count
        assert counts["passed"] > 0.7 * simulation_count and counts["failed"] < 5
        # Under 1 false positive in 1,000
        assert calibration.clearly_miscalibrated(sbc_results) == []

    def test_injected_bug_is_detected(self, results):
        assert (results.buggy["outcome"] == "passed").mean() > 0.5
        ranks = calibration.scaled_ranks(results.buggy)
        assert "sigma" in calibration.clearly_miscalibrated(results.buggy)
        assert ranks["sigma"].mean() > 0.9
        for name in ("log10_phi", "gamma_"):
            # 0.29 ± 0.03 of the ranks are extreme, where a correct program has 0.10 ± 0.02
            assert np.mean(abs(ranks[name] - 0.5) > 0.45) > 0.16

    def test_extra_noise_miscalibrates_only_sigma(self, results):
        assert calibration.clearly_miscalibrated(results.mismatch) == ["sigma"]  # about 1 in 1,000
        assert calibration.scaled_ranks(results.mismatch)["sigma"].mean() < 0.5

    def test_posterior_contraction(self, results):
        contraction = dict(
            calibration.learning(results.bananas)
            .group_by("parameter")
            .agg(pl.median("contraction"))
            .rows()
        )
        assert contraction["sd_slice"] < 0.78 < min(contraction["initial"], contraction["decline"])
        assert results.contractions[0] < 0.65 and results.contractions[1] > 0.9
