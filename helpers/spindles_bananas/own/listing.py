"""A verdict's answers, checks and models, as small tables to display. Each function takes a `Verdict`."""

from typing import Any

import polars as pl

from . import phrases
from .checks import fails
from .formatting import (
    escape_markdown,
    format_estimate,
    format_times,
    get_natural_sort_key,
    get_x_name,
)
from .selection import compare_elpds, compute_model_weights
from .verdict import Verdict


def records(verdict: Verdict) -> list[dict[str, Any]]:
    """List every answer, and the other parameters of a shape that answers alone."""
    others = []
    if verdict.verdict == "holds" and len(verdict.answering) == 1:
        fit = verdict.shown
        for name, key in fit.model.name_parameters(fit.estimands).items():
            estimate = fit.details["parameters"][name]
            is_answer = key.quantity in verdict.table.outcome.estimands
            if not is_answer and estimate["median"] is not None:
                others.append(key._asdict() | {"name": "", "verdict": "holds"} | estimate)
    return [*verdict.answers, *others]


def name_quantity(record: dict[str, Any]) -> str:
    """Give a record's quantity in words, with what people call it."""
    label = record["quantity"].replace("_", " ")
    return f"{label} ({record['name']})" if record["name"] else label


def answers(verdict: Verdict) -> pl.DataFrame:
    """Tabulate the `records`, rounded, with the comparisons first."""
    table, rows = verdict.table, []
    order = {name: index for index, name in enumerate(table.outcome.estimands)}

    def get_sort_key(record: dict[str, Any]) -> tuple[Any, ...]:
        name = record["quantity"]
        return (
            order.get(name, len(order)),
            name,
            get_natural_sort_key(record["group"]),
            get_natural_sort_key(record["by"] or ""),
        )

    for record in sorted(records(verdict), key=get_sort_key):
        label = name_quantity(record)
        if times := format_times(table, record):
            label += f", {get_x_name(table)} {times}"
        if record["y"] is not None:
            label += f" for {record['y']:,.10g}"
        rows.append(
            (
                label,
                record["group"],
                record["by"] or "average",
                *format_estimate(record),
                record["verdict"],
            )
        )
    frame = pl.DataFrame(
        rows, ["quantity", "group", "by", "estimate", "95% interval", "verdict"], orient="row"
    )
    unneeded = [name for name in ("group", "by") if name not in table.names]
    return frame.drop(unneeded if frame["verdict"].n_unique() > 1 else [*unneeded, "verdict"])


def _get_escaped_fields(verdict: Verdict) -> dict[str, str]:
    """Escape the templates' fields for Markdown, keeping the space that opens some of them."""
    fields = phrases.get_fields(verdict.table)
    return {
        name: f" {escape_markdown(text)}" if text.startswith(" ") else escape_markdown(text)
        for name, text in fields.items()
    }


def meanings(verdict: Verdict) -> str:
    """Say what each answer is, in a paragraph of Markdown."""
    given = {answer["quantity"] for answer in verdict.answers}
    names = [name for name in verdict.table.outcome.estimands if name in given]
    sentences = list(dict.fromkeys(phrases.QUANTITIES[name].definition for name in names))
    if "sample" in verdict.table.names:
        sentences.append("{sample_note}")
    if any(None in (answer["lower"], answer["upper"]) for answer in verdict.answers):
        sentences.append("Where the data may stop far short of a quantity, only a bound is given.")
    return " ".join(sentences).format(**_get_escaped_fields(verdict)).strip()


def meanings_of_checks(verdict: Verdict) -> str:
    """Say what each check that applies examines, in a Markdown list."""
    items = [f"- `{code}`: {phrases.CHECKS[code].subject}." for code in checks(verdict)["check"]]
    return "\n".join(items).format(**_get_escaped_fields(verdict))


def checks(verdict: Verdict) -> pl.DataFrame:
    """Tabulate each check's p-value under each model, with the failures marked."""

    def format_p_value(code: str, p_value: float | None) -> str:
        if p_value is None:
            return ""
        return f"✗\u00a0{p_value:.3f}" if fails(code, p_value) else f"{p_value:.3f}"

    codes = list(dict.fromkeys(code for p_values in verdict.checks.values() for code in p_values))
    columns = {
        verdict.fits[name].label: [format_p_value(code, p_values.get(code)) for code in codes]
        for name, p_values in verdict.checks.items()
    }
    return pl.DataFrame({"check": codes, **columns})


def models(verdict: Verdict) -> pl.DataFrame:
    """Tabulate each model's elpd less the highest, with its standard error, and its weight."""
    weights = {}
    if verdict.answers:
        shares = zip(verdict.answering, compute_model_weights(verdict.pool), strict=True)
        is_averaged = len(verdict.answering) > 1
        weights = {name: f"✓\u00a0{share:.0%}" if is_averaged else "✓" for name, share in shares}
    differences, standard_errors = compare_elpds(list(verdict.fits.values()))
    return pl.DataFrame(
        {
            "model": fit.label,
            "elpd difference": f"{differences[index]:,.1f}".replace("-", "−"),
            "standard error": f"{standard_errors[index]:,.1f}",
            "model weight": weights.get(name, ""),
        }
        for index, (name, fit) in enumerate(verdict.fits.items())
    )


def diagnostics(verdict: Verdict) -> pl.DataFrame:
    """Tabulate the worst of each model's diagnostics, and its sampler's checks that failed."""
    rows = []
    for fit in verdict.fits.values():
        row = {"model": fit.label, "R-hat": "", "ESS": f"{fit.ess:,.0f}"}
        row["Pareto k"] = f"{float(fit.loo.pareto_k.max()):.2f}"
        match fit.posterior.method:
            case "nuts":
                row["R-hat"] = f"{fit.diagnosis.rhat:.3f}"
                row["sampler"] = "; ".join(fit.diagnosis.problems) or "passed"
            case "importance":
                row["sampler"] = "importance sampling"
            case _:
                row |= {"ESS": "", "sampler": "not sampled: a Laplace approximation"}
        rows.append(row)
    return pl.DataFrame(rows)
