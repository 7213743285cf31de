"""Every number that a decision of the analysis rests on, with its reason."""

from dataclasses import dataclass, field
from typing import Any


def _define_threshold(value: float, reason: str) -> Any:
    return field(default=value, metadata={"reason": reason})


@dataclass(frozen=True)
class Thresholds:
    """The thresholds, in the order in which the analysis meets them."""

    min_factor_recurrence: float = _define_threshold(
        0.8, "Share of units with a recurring value that makes numbers to adjust for into labels"
    )
    max_factor_levels: int = _define_threshold(
        100, "More labels than this name samples, and not conditions"
    )
    max_fractional_levels: int = _define_threshold(
        10, "More distinct fractions than this are measurements"
    )
    min_cluster_recurrence: float = _define_threshold(
        0.5, "Share of rows with a recurring value at which an unused column may label samples"
    )
    min_share_of_total: float = _define_threshold(
        0.8, "Counts that reach this share of a whole exposure, and never pass it, are successes"
    )
    flat_alpha: float = _define_threshold(
        0.01, "A curve's group is flat unless a trend, arch or step has a p-value below this"
    )
    min_flat_points: int = _define_threshold(8, "With fewer points, even a clear rise could pass")
    min_large_cell_rows: int = _define_threshold(
        30, "With this many repeats of a curve's point, their noise follows their own mean"
    )
    extension_alpha: float = _define_threshold(
        0.1,
        "A term is added below this p-value, since a needless one costs less than a missing one",
    )
    label_alpha: float = _define_threshold(
        0.05, "Likewise for an unused label, after dividing by the number of such columns"
    )
    unit_label_alpha: float = _define_threshold(
        0.25, "Likewise for a label that is laid out as experimental units are, where power is low"
    )
    min_units: int = _define_threshold(3, "How many such labels each treatment must have")
    max_size_dispersion: float = _define_threshold(
        0.5, "Numbers whose frequencies have a larger variance ÷ mean may be a second measurement"
    )
    max_singleton_share: float = _define_threshold(
        0.25, "Likewise numbers of which a larger share occur only once"
    )
    max_label_correlation: float = _define_threshold(
        0.4, "Such numbers are a measurement if their rank correlation with the residuals is larger"
    )
    min_series_length: int = _define_threshold(
        6, "With fewer times, a shift at one time cannot be told from the trend"
    )
    min_shift_freedom: int = _define_threshold(
        4,
        "A curve's shifts on fewer degrees of freedom widen it greatly, and need `lack_of_fit_alpha`",
    )
    min_dispersion_rows: int = _define_threshold(
        10, "Groups of fewer counts or proportions than this share one dispersion"
    )
    min_rival_strength: float = _define_threshold(
        0.6, "A term along x with this share of the strongest one's z-score is added along with it"
    )
    max_extension_count: int = _define_threshold(
        6, "A model with this many added terms gains no more"
    )
    max_screening_gap: float = _define_threshold(
        7, "A model whose approximate elpd is further behind the best is not sampled"
    )
    max_shape_count: int = _define_threshold(4, "The most shapes that are sampled")
    max_costly_shape_count: int = _define_threshold(
        2, "Likewise if samples have their own curves, or the model is large"
    )
    max_small_cost: int = _define_threshold(
        1500, "A model whose gradient takes more operations is large, and gets shorter chains"
    )
    max_crossed_levels: int = _define_threshold(
        8, "With more levels of clusters, those that combine sample columns may be left to a test"
    )
    max_crossed_clusters: int = _define_threshold(
        2000, "They are if all levels have more clusters than this, which could take hours to fit"
    )
    min_separate_groups: int = _define_threshold(
        8, "From this many curves that share no effect, each is fitted by importance sampling"
    )
    min_separate_freedom: int = _define_threshold(
        60,
        "Provided that so many degrees of freedom remain, since their shared noise is then fixed",
    )
    max_pareto_k: float = _define_threshold(
        0.7, "Above this, importance sampling is unreliable, for a group's fit or a row's elpd"
    )
    tolerated_divergent_share: float = _define_threshold(
        0.003,
        "No more divergent transitions than this pass, since each tail holds eight times as many",
    )
    max_rhat: float = _define_threshold(1.1, "From this R-hat up, a fit is set aside")
    min_ess: float = _define_threshold(30, "Likewise at this bulk ESS or less")
    max_divergent_share: float = _define_threshold(
        0.05, "Likewise above this share of divergent transitions"
    )
    max_refit_work: float = _define_threshold(
        5000, "A narrow failure is run again if a draw takes fewer operations, and else is widened"
    )
    min_added_variance: float = _define_threshold(
        0.04, "Among averaged shapes, a narrow failure that widens by less than 2% is only listed"
    )
    refit_ess_per_chain: float = _define_threshold(
        300, "The ESS that sets the length of a second run"
    )
    max_elpd_gap: float = _define_threshold(
        4, "LOO cannot tell apart models that are closer in elpd"
    )
    check_alpha: float = _define_threshold(
        0.01, "A check fails below this p-value, which is small because there are several checks"
    )
    lack_of_fit_alpha: float = _define_threshold(
        0.02, "For `bend`, since a wrong shape biases the answers"
    )
    clustering_alpha: float = _define_threshold(
        0.05, "For `samples`, which has little power on few samples"
    )
    min_cluster_variance_ratio: float = _define_threshold(
        2, "Above this multiple of the residual variance, an excess gets Student's t correction"
    )
    max_lack_of_fit: float = _define_threshold(
        0.1, "A line that is off by a larger share of its height is too wrong to answer from"
    )
    max_named_lack_of_fit: float = _define_threshold(
        0.03, "Likewise for a shape that was named, if another shape follows the data"
    )
    outlier_refit_score: float = _define_threshold(
        1, "Rows above this score are left out in a refit; s means a chance of about exp(−s) a file"
    )
    min_influential_k: float = _define_threshold(
        0.5, "Unless each has a smaller Pareto k, so that none sways the fit"
    )
    max_outlier_count: int = _define_threshold(5, "The most rows that are left out together")
    rows_per_outlier: int = _define_threshold(
        12, "A short file has one row in this many left out at most"
    )
    outlier_widen_score: float = _define_threshold(
        4, "Above this, intervals cover the fit without the row"
    )
    outlier_withhold_score: float = _define_threshold(
        6,
        "Above this, a row that moves a median outside its interval withholds its group's answers",
    )
    interval_tail: float = _define_threshold(
        0.025, "The probability beyond each end of a 95% interval"
    )
    extrapolation_sd: float = _define_threshold(
        0.3, "With no shape named, the sd of the log of a factor on the rise beyond the last x"
    )
    max_sign_error: float = _define_threshold(
        0.005,
        "A divisor whose sign is less certain gives no ratio, and a rise is then taken as flat",
    )
    min_peak_probability: float = _define_threshold(
        0.99, "A peak is chosen from many times, so it needs more evidence than an interval gives"
    )
    max_extrapolation: float = _define_threshold(
        2 / 3, "An end of a curve is open if the data stop more than this share of the way from it"
    )
    min_multiple_comparisons: int = _define_threshold(
        5, "From this many comparisons up, the report says how many false positives to expect"
    )


THRESHOLDS = Thresholds()
