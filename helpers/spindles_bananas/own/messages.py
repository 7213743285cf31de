"""Put answers, findings and verdicts into sentences."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from . import design, phrases
from .estimates import TAIL
from .findings import Finding
from .fitting import Fit
from .formatting import (
    format_estimate,
    format_group,
    format_in_group,
    format_list,
    format_option,
    format_suggestion,
    format_times,
    get_label_sort_key,
    get_x_name,
)
from .outcomes import MAX_SAMPLE_COLUMNS
from .reading import Table
from .reading.commands import to_list
from .thresholds import THRESHOLDS

if TYPE_CHECKING:
    from .verdict import Verdict

_MAX_SENTENCES = 6


def suggest_options(finding: Finding, table: Table) -> dict[str, Any]:
    """Give the reader's keywords that would be changed to act on a finding, if any."""
    if finding.code == "unnamed_samples":
        samples = [*to_list(table.options.get("sample", [])), finding.columns[0]]
        return (
            {"sample": samples if samples[1:] else samples[0]}
            if len(samples) <= MAX_SAMPLE_COLUMNS
            else {}
        )
    if finding.code == "straight":
        return {"shape": finding.models[0], "start": None, "plateau": None}
    return {"shape": None} if finding.code == "bend" and finding.models else {}


def describe_finding(finding: Finding, table: Table, fits: dict[str, Fit]) -> str:
    """Say what was found, what was done about it, and what to try."""
    in_groups = format_in_group(table, *finding.groups)
    fields = phrases.get_fields(table) | {
        "columns": ", ".join(finding.columns),
        "and_columns": " and ".join(finding.columns),
        "in_groups": in_groups,
    }
    command = format_suggestion(table, **suggest_options(finding, table))
    match finding.code, finding.action:
        case "sampler", "withheld":
            return (
                f"The sampler failed{in_groups}, even with smaller steps. That is a limit of this "
                "program, and need not be a fault in the data. The chapter 'Can we trust the "
                "sampler?' says how to go further with a model of your own."
            )
        case "sampler", "widened":
            fit = fits[finding.models[0]]
            problems = "; ".join(fit.diagnosis.problems)
            return f"For the {fit.label} model, the sampler narrowly failed a check: {problems}."
        case "unbounded", _:
            return (
                "These data set no limit on any of the quantities that a report gives. Measure over "
                "a wider range, or with more repeats."
            )
        case "negative_limit", _:
            return (
                "Every value is above zero, yet the fitted curve starts or ends below zero, so its "
                "shape is not quite right. The intervals also cover the answers of a curve that is "
                "held at zero there."
            )
        case "influential_outliers", _:
            return _describe_outliers(finding)
        case "unnamed_samples", _:
            return _describe_unnamed_samples(finding, table, command)
        case "flat", _:
            return (
                f"The curve of {fields['y']} is flat{in_groups}: it shows no rise or fall along {fields['x']}, "
                "and so has no plateau, half or rate."
            )
        case "straight", _:
            axis = fields["x"] if finding.models[0] == "line" else f"the log of {fields['x']}"
            return f"The data are straight against {axis}. For a slope and an intercept, run: {command}"
        case "bend", "withheld" if finding.models:
            return (
                f"The data do not follow the shape {table.shape}{in_groups}, but they could follow "
                f"{' or '.join(finding.models)}. Run: {command}"
            )
        case "bend", "withheld":
            return (
                f"No shape on offer follows the data along {fields['x']}{in_groups}: the residuals "
                "lie above the line in some stretches and below it in others. Look at the figures "
                "for a peak, a jump or a stray value. Report on the stretch before or after it by "
                "itself, or write a model of your own, as the chapter 'Your own curve' shows."
            )
    if finding.action == "added" or finding.code not in phrases.CHECKS:
        return phrases.EXTENSIONS[finding.code].format(**fields)
    check = phrases.CHECKS[finding.code]
    return (check.high if (finding.p_value or 0) > 0.5 else check.low).format(**fields)


def _describe_unnamed_samples(finding: Finding, table: Table, command: str) -> str:
    text = (
        f"Rows that share a value of {finding.columns[0]!r} may be more alike than independent "
        "rows, so it was given a random effect. If you can vouch that they are independent, add "
        f"{format_option(table, 'independent', 'True')}."
    )
    if any(option.name == "adjust" for option in table.outcome.options):
        option = format_option(table, "adjust", repr(finding.columns[0]))
        text += f" If it is a condition, use {option}."
    if suggest_options(finding, table):
        text += f" If it names the dish, animal, plot or run, run: {command}"
    return text


def split_suggestion(verdict: "Verdict", line: str) -> tuple[str, str]:
    """Split a line of `describe_verdict` into its prose and any command that ends it."""
    for finding in verdict.findings:
        command = format_suggestion(verdict.table, **suggest_options(finding, verdict.table))
        if line.endswith(command):
            return line.removesuffix(command), command
    return line, ""


def _describe_outliers(finding: Finding) -> str:
    cells = [
        f"{row} ({value:,.10g})" for row, value in zip(finding.rows, finding.values, strict=True)
    ]
    subject = f"Rows {', '.join(cells)} lie" if cells[1:] else f"Row {cells[0]} lies"
    opening = f"{subject} far outside what the other rows allow"
    if finding.action == "widened":
        return f"{opening}; the intervals cover the answers with and without."
    return (
        f"{opening}, and that group's result would rest on it. Check it against your notes. If it is a "
        "mistake, correct or remove it and run the report again; if it is real, measure more, to "
        "learn how often such values occur."
    )


def describe_verdict(verdict: "Verdict") -> list[str]:
    """Give a headline, and the lines under it."""
    if verdict.verdict == "withheld":
        return ["The answers are withheld.", *verdict.reasons, *count_left_out(verdict.table)]
    models = format_list([fit.label for fit in verdict.pool])
    source = f"They come from the {models} model."
    if verdict.pool[1:]:
        source = f"They are averaged over the {models} models, which the data cannot tell apart."
    assumptions = f"Assumed: {'; '.join(_list_assumptions(verdict))}."
    if verdict.verdict == "holds":
        checks = "The sampler's checks and the model's checks pass."
        return ["The answers hold.", f"{source} {checks}", *verdict.reasons, assumptions]
    labels = {answer["verdict"] for answer in verdict.answers}
    headline = "The answers are approximate."
    if any(finding.action == "withheld" for finding in verdict.findings):
        headline = f"Some answers are withheld, and the rest {'hold' if labels == {'holds'} else 'are approximate'}."
    elif "holds" in labels:
        headline = "Some answers are approximate, and the rest hold."
    if "approximate" in labels:
        source += " Where need be, their intervals are widened for what follows."
    return [headline, source, *verdict.reasons, assumptions]


def _list_assumptions(verdict: "Verdict") -> list[str]:
    """List what the answers rest on, leaving out or qualifying whatever a finding has refuted."""
    table, fields = verdict.table, phrases.get_fields(verdict.table)
    codes, x = {finding.code for finding in verdict.findings}, fields["x"]
    assumptions = []
    if "plateau" in table.outcome.estimands:
        shape = "that shape" if table.shape else "a shape not far from those fitted"
        if table.shape and codes & {"bend", "shift", "serial", "negative_limit"}:
            shape = "nearly that shape"
        subject = "each other curve" if "flat" in codes else "the true curve"
        assumptions.append(f"{subject} has {shape} (beyond the last {x} too)")
    elif x:
        trend = (
            "smoothly"
            if "bend" in codes or "dose" in table.options
            else "steadily (on the scale of the model)"
        )
        exception = ", apart from those departures" if codes & {"shift", "serial"} else ""
        assumptions.append(f"the {fields['mean_of_y']} changes {trend} along {x}{exception}")
    if "per" in table.names and "exposure" not in codes:
        assumptions.append(f"counts are proportional to {table.names['per']}")
    unnamed = [f.columns[0] for f in verdict.findings if f.code == "unnamed_samples"]
    named = [table.names.get(c, c) for c in design.list_sample_columns(table.frame)]
    if names := format_list(list(dict.fromkeys([*named, *unnamed]))):
        assumptions.append(f"the samples of {names} are typical ones")
    if names or codes & {"shift", "serial", "running_totals", "samples"}:
        assumptions.append("nothing else makes rows alike")
    else:
        assumptions.append("no rows share a dish, animal or run that makes them alike")
    return assumptions


def rank_answers(verdict: "Verdict") -> list[dict[str, Any]]:
    """Sort the answers by their interest to a reader, comparisons first.

    Where the groups start alike, the comparison of their changes is the treatment's effect, and leads,
    unless a peak lies between the first and last times.
    """
    order = list(phrases.QUANTITIES)
    starts = [
        (k.quantity, q)
        for k, q in verdict.shown.estimands.items()
        if k.quantity.startswith("first_")
    ]
    shares = [np.mean(q.draws > (name == "first_ratio")) for name, q in starts]
    tail = TAIL / max(len(shares), 1)
    has_peak = any(answer["quantity"] == "peak" for answer in verdict.answers)
    if shares and tail < min(shares) and max(shares) < 1 - tail and not has_peak:
        order.sort(key=lambda name: not name.startswith("change_"))
    table = verdict.table

    def get_sort_key(answer: dict[str, Any]) -> tuple[Any, ...]:
        level_key = get_label_sort_key(answer["by"] or "", table.by_reference)
        group_key = get_label_sort_key(answer["group"], table.reference)
        return order.index(answer["quantity"]), answer["by"] is None, level_key, group_key

    return sorted(verdict.answers, key=get_sort_key)


def describe_answers(verdict: "Verdict") -> list[str]:
    """Give the main answers as sentences, comparisons first, and then the data behind them."""
    if not verdict.answers:
        return []
    return [*describe_main_answers(verdict), " ".join(_describe_data(verdict))]


def describe_main_answers(verdict: "Verdict", *, names_method: bool = False) -> list[str]:
    """Give the main answers as sentences; if ``names_method``, each says what its interval is."""
    table, ranked = verdict.table, rank_answers(verdict)
    minor = ("mean", "start", "end", "end_ratio", "doubling_time_ratio", "lag_ratio")
    main = [a for a in ranked if a["quantity"] not in minor and a["lower"] != a["upper"]]
    if not any(answer["versus"] for answer in main):
        main = [*(answer for answer in ranked if answer["quantity"] == "end_ratio"), *main]
    main = main or ranked
    leading = [answer for answer in main if answer["quantity"] == main[0]["quantity"]]
    lines = []
    if len(leading) > _MAX_SENTENCES:
        leading.sort(
            key=lambda a: next(a[end] for end in ("median", "lower", "upper") if a[end] is not None)
        )
        lines.append(f"Of {len(leading)} estimates, these are the lowest and the highest.")
        main = [leading[0], leading[-1]]
    elif "by" in table.names:
        interaction = f"interaction_{main[0]['quantity']}"
        main = [*leading, *(answer for answer in main if answer["quantity"] == interaction)]
    for answer in _limit_answers(main):
        interval_name = name_interval(verdict, [answer]) if names_method else "95% interval"
        lines.append(describe_answer(table, answer, interval_name))
    return [*lines, *_count_exclusions(table, leading), *_describe_missing_comparisons(table)]


def _limit_answers(answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Keep about `_MAX_SENTENCES` answers, in whole quantities, so that no group is left out."""
    kept: list[dict[str, Any]] = []
    for _, group in itertools.groupby(answers, lambda answer: answer["quantity"]):
        same_quantity = list(group)
        if len(kept) < _MAX_SENTENCES and len(same_quantity) <= _MAX_SENTENCES:
            kept += same_quantity
    return kept


def name_interval(verdict: "Verdict", answers: list[dict[str, Any]]) -> str:
    """Say what kind of interval some answers have."""
    if any(answer["verdict"] == "approximate" for answer in answers):
        return "approximate 95% interval"
    return "model-averaged 95% interval" if verdict.pool[1:] else "95% credible interval"


def describe_answer(table: Table, answer: dict[str, Any], interval_name: str) -> str:
    """Give one answer as a sentence."""
    (value, interval), times = format_estimate(answer), format_times(table, answer)
    fields = phrases.get_fields(table)
    x, by = fields["x"], fields["by"]
    at_times = f", at {x} {times}" if times else ""
    if times and answer["versus"]:
        at_times += ", where both were observed"
    templates = phrases.QUANTITIES[answer["quantity"]]
    template = (answer["name"] and templates.named_sentence) or templates.sentence
    sentence = template.format(
        **fields,
        group=format_group(table, answer["group"]),
        versus=format_group(table, answer["versus"]),
        in_group=format_in_group(table, answer["group"]),
        in_versus=format_in_group(table, answer["versus"] or ""),
        value=value,
        reading=f"{answer['y'] or 0:,.10g}",
        name=answer["name"],
        at_level=f" where {by} is {answer['by']}",
        at_other_level=f" where it is {answer['by_versus']}",
        at_times=at_times,
        first_to_last=f"{x} {times}" if times else f"the first {x} to the last",
    )
    if by and not answer["by_versus"]:
        opening = f"Where {by} is {answer['by']}" if answer["by"] else f"Averaged over {by}"
        sentence = f"{opening}, {sentence[0].lower()}{sentence[1:]}"
    if interval:
        return f"{sentence} ({interval_name} {interval})."
    if answer["lower"] == answer["upper"]:
        return f"{sentence}."
    return f"{sentence}; the data leave the other end open."


def _count_exclusions(table: Table, leading: list[dict[str, Any]]) -> list[str]:
    """Say how many false positives to expect among many comparisons."""
    comparisons = [answer for answer in leading if answer["versus"]]
    if len(comparisons) < THRESHOLDS.min_multiple_comparisons:
        return []
    null = int(comparisons[0]["quantity"].endswith("ratio"))
    above = sum(a["lower"] is not None and a["lower"] > null for a in comparisons)
    below = sum(a["upper"] is not None and a["upper"] < null for a in comparisons)
    return [
        f"Intervals that exclude {null}, or no effect: {above + below} of {len(comparisons)}. If "
        f"no group differed from {format_group(table, table.reference)}, "
        f"{2 * TAIL * len(comparisons):.2g} would do so by chance, on average."
    ]


def _describe_missing_comparisons(table: Table) -> list[str]:
    """Name the treatments that have no rows, or no times in common with the reference."""
    rows, by = design.standard(table), table.names.get("by")
    rows = rows if by else rows.with_columns(by=pl.lit(""))
    cells = rows.group_by("group", "by").agg(first=pl.min("x"), last=pl.max("x"))
    ranges = {(group, level): times for group, level, *times in cells.iter_rows()}
    empty, disjoint = [], []
    for level, group in itertools.product(*(rows[c].unique().sort() for c in ("by", "group"))):
        name = format_group(table, group) + (f" where {by} is {level}" if by else "")
        own, other = ranges.get((group, level)), ranges.get((table.reference, level))
        if own is None:
            empty.append(name)
        elif other and (own[0] > other[1] or own[1] < other[0]):
            disjoint.append(name)
    lines = []
    if empty:
        lines.append(
            f"No comparison is given for {format_list(empty)}, for lack of rows, and neither is any "
            "average or interaction that needs them."
        )
    if disjoint and "time" in table.frame and "dose" not in table.options:
        lines.append(
            f"No comparison is given for {format_list(disjoint)}, whose range of "
            f"{get_x_name(table)} does not overlap that of {format_group(table, table.reference)}."
        )
    return lines


def _describe_data(verdict: "Verdict") -> list[str]:
    table, extensions = verdict.table, verdict.shown.model.extensions
    rows = design.attach_labels(table)
    sentence = f"From {len(rows):,} rows"
    if labels := design.list_labels(rows, [extension.level for extension in extensions]):
        counts = [
            f"{rows[label].n_unique():,} distinct labels in {design.get_column_name(table, label)!r}"
            for label in labels
        ]
        sentence += f", with {format_list(counts)}"
    elif not verdict.shown.model.has_extension("shift", "serial", "running_totals"):
        sentence += ", taken to be independent"
    if columns := design.list_covariates(rows):
        sentence += f", allowing for {format_list([table.names[column] for column in columns])}"
    return [f"{sentence}.", *count_left_out(table)]


def count_left_out(table: Table) -> list[str]:
    """Give a sentence with the number of rows that were left out, if there are any."""
    count = len({row for rows in table.left_out.values() for row in rows})
    if not count:
        return []
    return ["1 row was left out." if count == 1 else f"{count:,} rows were left out."]
