"""The message templates for each check, quantity and outcome. Fields take the file's own names."""

import re
from typing import Any, NamedTuple

from .design import list_sample_columns
from .formatting import format_group, get_x_name, get_y_name
from .outcomes import PROPORTIONS
from .reading import Table


class CheckPhrases(NamedTuple):
    """What a check examines, and what a p-value near 0, or near 1, says of a model.

    The methods call it the check of its ``term``, or else of its code.
    """

    subject: str
    low: str = ""
    high: str = ""
    term: str = ""


class QuantityPhrases(NamedTuple):
    """The sentence that gives an answer, and the Markdown that defines it.

    An answer that has a name of its own, such as Km, takes any ``named_sentence``.
    """

    sentence: str
    definition: str
    named_sentence: str = ""


CHECKS = {
    "n_zeros": CheckPhrases(
        "the number of zeros in the whole file",
        "The model makes too few zeros.",
        "The model makes too many zeros.",
        term="the number of zeros",
    ),
    "max": CheckPhrases(
        "the largest value of {response}",
        "The largest value is more than the model expects.",
        "The largest value is less than the model expects.",
        term="the largest value",
    ),
    "variance": CheckPhrases(
        "the variance of {response} over the whole file",
        "The values vary more than the model's.",
        "The values vary less than the model's.",
    ),
    "local_zeros": CheckPhrases(
        "the share of zeros in each group{and_each_range}",
        "In some group, or some stretch of the data, the model has the share of zeros wrong.",
        term="the zeros in each group",
    ),
    "outlier": CheckPhrases(
        "the point furthest from the fit",
        "Some point lies further from the fit than the model expects.",
        term="the largest residual",
    ),
    "skewness": CheckPhrases(
        "whether the residuals are skewed",
        "The values are more skewed to the right than the model expects.",
        "The values are more skewed to the left than the model expects.",
    ),
    "spread": CheckPhrases(
        "the scatter in each group{and_each_range}",
        "The scatter differs between groups{or_along_x} in a way that the model misses.",
        term="heteroscedasticity",
    ),
    "bend": CheckPhrases(
        "lack of fit, or whether the residuals lie to one side in some stretch of {x}",
        "Along {x}, the data lie above the fitted line in some stretches and below it in others.",
        term="lack of fit",
    ),
    "samples": CheckPhrases(
        "whether rows that share {cluster} are more alike than the model allows",
        "Samples ({columns}) differ in a way that the model misses.",
        term="clustering",
    ),
}

#: Why each extension was added, by its code, and what it is.
EXTENSIONS = {
    "bend": "The trend along {x} is not straight, so it was given smooth basis functions.",
    "shift": "Rows with the same {and_columns} depart from the {line} together, so each such set has "
    "a random effect.",
    "serial": "Neighbouring values along {x} are autocorrelated, so the noise was allowed to be.",
    "running_totals": "No series of {response} ever turns back, as with running totals, so each "
    "step was taken as an observation, and not each total.",
    "exposure": "The counts are not proportional to {columns}, so its power was estimated, and the "
    "groups are compared at equal values of it.",
    "nonlinear_covariate": "The effect of {columns} is not straight, so it was given smooth basis "
    "functions.",
    "covariate_interaction": "The effect of {columns} differs between groups, so each has its own. "
    "The answers average over the file's values of it.",
    "spread": "The scatter differs between groups, so each has its own dispersion.",
    "sample_spread": "Samples vary more{in_groups}, so that group has a further random effect.",
}

#: In the order in which a report gives them.
QUANTITIES = {
    "inverse_prediction": QuantityPhrases(
        "A reading of {reading}{in_group} puts {x} at {value}",
        "An **inverse prediction** is the {x} behind one new reading, allowing for its noise.",
    ),
    "difference": QuantityPhrases(
        "The {mean_of_y}{in_group} minus that{in_versus} is {value}{at_times}",
        "A **difference** is a group's mean minus that of {reference}, so 0 is no effect.",
    ),
    "ratio": QuantityPhrases(
        "The {mean_of_y}{in_group} is {value} times that{in_versus}{at_times}",
        "A **ratio** divides a group's mean by that of {reference}, so 1 is no effect.",
    ),
    "odds_ratio": QuantityPhrases(
        "The odds{in_group} are {value} times those{in_versus}{at_times}",
        "An **odds ratio** divides a group's odds, p / (1 − p), by those of {reference}.",
    ),
    "interaction_difference": QuantityPhrases(
        "The difference between {group} and {versus}{at_level} minus that{at_other_level} is {value}",
        "An **interaction difference** is the difference at one level of {by} minus that at "
        "{by_reference}.",
    ),
    "interaction_ratio": QuantityPhrases(
        "The ratio of {group} to {versus}{at_level} is {value} times that{at_other_level}",
        "An **interaction ratio** divides the ratio at one level of {by} by that at {by_reference}.",
    ),
    "interaction_odds_ratio": QuantityPhrases(
        "The odds ratio of {group} to {versus}{at_level} is {value} times that{at_other_level}",
        "An **interaction odds ratio** divides the odds ratio at one level of {by} by that at "
        "{by_reference}.",
    ),
    "change_ratio": QuantityPhrases(
        "From {first_to_last}, the change of {y}{in_group} is {value} times that{in_versus}",
        "A **change ratio** divides a group's change by that of {reference}. Where the groups start "
        "alike, it is the effect of the treatment.",
    ),
    "change_difference": QuantityPhrases(
        "From {first_to_last}, the change of {y}{in_group} minus that{in_versus} is {value}",
        "A **change difference** is a group's change minus that of {reference}.",
    ),
    "change": QuantityPhrases(
        "From {first_to_last}, the {mean_of_y}{in_group} {changes} by {value}",
        "A **change** is the expected {y} at the last {x} {relative_to} that at the first.",
    ),
    "peak": QuantityPhrases(
        "The {mean_of_y}{in_group} peaks where {x} is {value}",
        "A **peak** is the {x} at which it is highest.",
    ),
    "mean": QuantityPhrases(
        "The {mean_of_y}{in_group} is {value}{at_times}",
        "A **mean** is the expected {y}{over_samples}{averaged_along_x}.",
    ),
    **{
        f"{quantity}_ratio": QuantityPhrases(
            f"The {subject}{{in_group}} is {{value}} times that{{in_versus}}",
            "Each **ratio** divides a group's value by that of {reference}, so 1 is no effect.",
            "The {name}{in_group} is {value} times that{in_versus}",
        )
        for quantity, subject in {
            "plateau": "plateau of {y}",
            "half": "value of {x} at half of the effect",
            "rate": "rate",
            "doubling_time": "doubling time",
            "lag": "lag",
            "end": "final value of {y}",
        }.items()
    },
    "slope_difference": QuantityPhrases(
        "The slope{in_group} minus that{in_versus} is {value}",
        "A **slope difference** is a group's slope minus that of {reference}.",
    ),
    "plateau": QuantityPhrases(
        "The plateau of {y}{in_group} is {value}",
        "The **plateau** is the limit of {y} as {x} grows.",
        "The {name} ({y}){in_group} is {value}",
    ),
    "half": QuantityPhrases(
        "The {mean_of_y}{in_group} {halfway} where {x} is {value}",
        "The **half** is the {x} at which it {halfway}.",
        "The {name} ({x}){in_group} is {value}",
    ),
    "rate": QuantityPhrases(
        "The rate{in_group} is {value} for each unit of {x}",
        "The **rate** is the constant in the curve's exponential.",
        "The {name}{in_group} is {value} for each unit of {x}",
    ),
    "doubling_time": QuantityPhrases(
        "The doubling time{in_group} is {value}",
        "The **doubling time** is log 2 over the growth rate.",
    ),
    "lag": QuantityPhrases(
        "The lag{in_group} ends where {x} is {value}",
        "The **lag** is the {x} at which the steepest tangent has the height of the start.",
    ),
    "slope": QuantityPhrases(
        "The slope{in_group} is {value}",
        "The **slope** is the change of {y} for {unit_of_x}.",
    ),
    "intercept": QuantityPhrases(
        "The intercept{in_group} is {value}",
        "The **intercept** is the expected {y} where {x} is {origin}.",
    ),
    "end": QuantityPhrases(
        "At the last {x}, the {mean_of_y}{in_group} is {value}",
        "The **end** is the expected {y} at the last {x} that all groups reach, which needs no "
        "extrapolation.",
    ),
    "start": QuantityPhrases(
        "Where {x} is zero, the {mean_of_y}{in_group} is {value}",
        "The **start** is the expected {y} where {x} is zero.",
    ),
}

_GLMM_FIELDS = {
    "halfway": "",
    "line": "trend",
    "sample_note": "",
    "changes": "changes",
    "relative_to": "minus",
    "chapter": "Your own counts",
}
OUTCOMES = {
    "counts": _GLMM_FIELDS
    | {"halfway": "has fallen by half", "changes": "is multiplied", "relative_to": "over"},
    "curve": {
        "halfway": "is halfway from its start to its plateau",
        "line": "curve",
        "sample_note": "Each describes a typical sample.",
        "chapter": "Your own curve",
    },
    "measurements": _GLMM_FIELDS,
    "proportions": _GLMM_FIELDS | {"halfway": "is halfway from its background to its limit"},
}

_FIGURE_TERMS = {"half": "midpoint", "end": "final value"}
_TIME_WORDS = r"time|t|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|days?|weeks?|years?|age|date"
_DOSE_WORDS = r"dose|conc|concentration|substrate|ligand|drug|[pnuµμm]?m|[pnuµμm]?g"
#: The names that suit only one kind of x.
_AXES = {"EC50": "dose", "Km": "dose", "Vmax": "dose", "half-life": "time"}


def name_quantity(table: Table, quantity: str, names: list[dict[str, str]]) -> str:
    """Give what people call a quantity, if all the models' ``names`` agree and it suits the x axis.

    A name is used only if the column says that x is a time or a dose, or if the shape was named and
    nothing suggests a time.
    """
    if "dose" in table.options:
        return "LD50 or ED50"
    name, *others = {model_names.get(quantity.removesuffix("_ratio"), "") for model_names in names}
    if others or name not in _AXES:
        return "" if others else name
    words = re.findall(r"[^\W\d_]+", get_x_name(table).casefold())
    is_time, is_dose = (
        any(re.fullmatch(pattern, word) for word in words) for pattern in (_TIME_WORDS, _DOSE_WORDS)
    )
    if _AXES[name] == "time":
        return name if is_time and not is_dose else ""
    return name if not is_time and (is_dose or table.shape) else ""


def name_comparison(answer: dict[str, Any]) -> str:
    """Name a comparison for a figure, in the field's terms: "Km ratio", and not "half ratio"."""
    *words, scale = answer["quantity"].split("_")
    subject = " ".join(words)
    return f"{answer['name'] or _FIGURE_TERMS.get(subject, subject)} {scale}".strip()


def _name_mean(table: Table) -> str:
    if table.outcome != PROPORTIONS:
        return f"mean of {get_y_name(table)}"
    out_of = f" out of {table.names['total']}" if "total" in table.names else ""
    return f"proportion of {table.names[table.outcome.response]}{out_of}"


def get_fields(table: Table) -> dict[str, str]:
    """Get the values of the fields that depend on the table alone."""
    x, sample = (
        get_x_name(table),
        " and ".join(table.names.get(c, c) for c in list_sample_columns(table.frame)),
    )
    is_log_line = table.shape == "log_line"
    return OUTCOMES[table.outcome.name] | {
        "x": x,
        "y": get_y_name(table),
        "mean_of_y": _name_mean(table),
        "response": table.names[table.outcome.response],
        "reference": format_group(table, table.reference),
        "by": table.names.get("by", ""),
        "by_reference": table.by_reference or "",
        "unit_of_x": f"a tenfold rise of {x}" if is_log_line else f"one unit of {x}",
        "origin": "1" if is_log_line else "zero",
        "sample": sample,
        "cluster": f"one {sample}" if sample else "a label in some unused column",
        "over_samples": " over all possible samples" if sample else "",
        "averaged_along_x": f", averaged along {x}" if x else "",
        "and_each_range": f", and in each stretch of {x}" if x else "",
        "or_along_x": f", or along {x}," if x else "",
    }
