"""What a report calls its replicates, groups, quantities and options."""

import numpy as np
import polars as pl
import pytest

import spindles_bananas as sb
from benchmarks.trial.count_files import PAIR, build_grid
from spindles_bananas.figures.estimation import draw_layers
from spindles_bananas.figures.layers import build_layers
from spindles_bananas.own import design, messages
from spindles_bananas.own.findings import Extension
from spindles_bananas.own.fitting import Effort
from spindles_bananas.own.formatting import format_in_group
from spindles_bananas.own.reading import InputError

EFFORT = Effort(chains=2, warmup=100, draws=350)


def build_visits():
    """Twelve patients, in pairs that share a household, are each seen at two visits."""
    frame = build_grid(1, group=PAIR, household="abc", patient="12", visit=["first", "second"])
    return frame.with_columns(
        household=pl.concat_str("group", "household"),
        patient=pl.concat_str("group", "household", "patient"),
        seizures=pl.int_range(pl.len()) % 7,
    )


@pytest.mark.parametrize(
    ("sample", "added", "expected_name", "expected_count"),
    [
        ("patient", ["visit"], "patient", 6),
        ("patient", ["visit", "household"], "household", 3),
        (None, ["visit", "patient"], "patient", 6),
        (None, ["visit"], "visit", 2),
    ],
)
def test_the_replicate_is_the_coarsest_unit(sample, added, expected_name, expected_count):
    table = sb.read_counts(build_visits(), "seizures", group="group", sample=sample)
    extensions = [Extension("samples", (design.LABEL_PREFIX + name,)) for name in added]
    layers = build_layers(table, extensions=extensions)
    assert layers.replicate_name == expected_name
    assert layers.treatments["samples"].to_list() == [expected_count] * 2
    assert draw_layers(layers).axes[0].get_legend() is None, "a table keeps only codes"


@pytest.mark.parametrize(
    ("label", "expected"),
    [("Y", " where group is Y"), ("no", " where group is no"), ("wt", " in wt")],
)
def test_a_code_is_named_with_its_column(label, expected):
    table = sb.read_counts(build_visits(), "seizures", group="group")
    assert format_in_group(table, label) == expected


def test_every_group_gets_its_sentence_in_the_terms_of_the_field():
    frame = build_grid(2, strain=["wt", "m10", "m9", "m1"], dose=[0.5, 1.0, 2.0, 4.0, 8.0])
    probability = (frame["dose"] ** 2 / (4 + frame["dose"] ** 2)).to_numpy()
    frame = frame.with_columns(dead=np.random.default_rng(1).binomial(50, probability), flies=50)
    table = sb.read_proportions(frame, "dead", "flies", dose="dose", group="strain")
    verdict = sb.analyze(table, EFFORT)
    subjects = [line.partition(" is ")[0] for line in messages.describe_main_answers(verdict)]
    assert subjects == [
        *(f"The LD50 or ED50 in {strain}" for strain in ("m1", "m9", "m10")),
        *(f"The LD50 or ED50 (dose) in {strain}" for strain in ("wt", "m1", "m9", "m10")),
    ]
    assert sb.draw_figure(verdict).axes[1].get_ylabel() == "LD50 or ED50 ratio to wt"


def test_data_that_no_line_follows_are_not_called_straight():
    frame = build_grid(10, x=[0.0, 1.5, 3.0, 6.0, 12.0])
    mean = np.interp(frame["x"], [0, 1.5, 3, 6, 12], [20, 26, 38, 34, 10])
    frame = frame.with_columns(y=np.random.default_rng(1).normal(mean, 4))
    verdict = sb.analyze(sb.read_curve(frame, "x", "y"), EFFORT)
    assert [(f.code, f.action) for f in verdict.findings] == [("bend", "withheld")]


def test_a_refusal_in_python_names_keywords_and_keeps_the_users_text():
    frame = build_visits().rename({"visit": "a --group b"})
    table = sb.read_counts(frame, "seizures", by="a --group b")
    with pytest.raises(InputError) as error:
        sb.analyze(table)
    assert str(error.value) == "by= needs groups to compare. Give 'a --group b' to group=."
