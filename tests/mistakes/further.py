import numpy as np

from spindles_bananas.answers import own

MISTAKES = {
    "own/fast": [
        lambda results: own.best_case(results.best_case / (results.best_case - 1), results.profile),
        lambda results: own.poisson_target(lambda n, total, mu: total * np.log(mu) - mu),
        lambda results: own.poisson_target(lambda n, total, mu: n * total * np.log(mu) - n * mu),
    ],
    "own/calibration": [
        lambda results: own.covered(results.correct, results.buggy),
        lambda results: own.covered(1 - results.covered, results.buggy),
        lambda results: own.covered(results.buggy["rank"].is_between(5, 94).mean(), results.buggy),
        lambda results: own.contraction_by_plateau(results.contractions[::-1], results.spindles),
        lambda results: own.contraction_by_plateau(
            [
                results.wide["contraction_gamma_"].filter(mask).mean()
                for mask in (results.low, ~results.low)
            ],
            results.spindles,
        ),
    ],
}
