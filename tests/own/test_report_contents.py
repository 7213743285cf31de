"""The page and the files for a paper, for each of the three verdicts, on difficult files."""

import csv
import functools
import io
import re
import shlex
from types import SimpleNamespace
from xml.etree import ElementTree

import arviz as az
import numpy as np
import polars as pl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image
from simulated import MEAN_SPEEDS, simulate_aphids, simulate_speeds, simulate_survival
from support import run_command, run_report

import spindles_bananas as sb
from benchmarks.trial.count_files import build_grid
from spindles_bananas._report.spreadsheet import escape_cell
from spindles_bananas.figures import paper
from spindles_bananas.figures.own import by_group
from spindles_bananas.own.fitting import Effort
from spindles_bananas.own.formatting import escape_markdown
from spindles_bananas.own.models.shapes import SHAPES

LABELS = ["</script><b id=injected>x", "=1+$$\\frac{$$ *a* | b", "<!--<script> '\"); {x}"]
COUNT = "<u id=injected>\\(n\\)"
LONG = "Arabidopsis_thaliana_Columbia_zero_grown_under_long_days_line_{}"
EFFORT = Effort(chains=2, warmup=100, draws=350)
SVG = "{http://www.w3.org/2000/svg}"


def simulate_markup_labels_and_dates(rng):
    frame = simulate_aphids().with_columns(
        pl.col("variety").replace(["early", "late", "resistant"], LABELS),
        week=pl.date(2024, 5, 1 + pl.col("week")),
    )
    return frame.rename({"aphids": COUNT}), [
        "counts",
        "--count",
        COUNT,
        "--time",
        "week",
        "--group",
        "variety",
    ]


def simulate_underdispersed_long_labels(rng):
    frame = build_grid(6, line=[LONG.format(i) for i in range(100)])
    name = "seedlings that had opened both cotyledons by the morning of the fourth day"
    return frame.with_columns(**{name: rng.binomial(24, 0.8, 600)}), [
        "counts",
        "--count",
        name,
        "--group",
        "line",
    ]


def simulate_peak(rng):
    x = np.linspace(1, 20, 40)
    frame = pl.DataFrame({"dose": x, "signal": x * np.exp(-x / 5) * rng.lognormal(0, 0.05, 40)})
    return frame, ["curve", "--x", "dose", "--y", "signal", "--shape", "hill"]


FILES = {
    "holds": simulate_markup_labels_and_dates,
    "approximate": simulate_underdispersed_long_labels,
    "withheld": simulate_peak,
}


@pytest.fixture(scope="module")
def get_report(tmp_path_factory):
    """A function that gives the report for a verdict, and runs the command only once for each."""

    @functools.cache
    def run_case(verdict):
        output_directory = tmp_path_factory.mktemp(verdict)
        frame, (kind, *options) = FILES[verdict](np.random.default_rng(1))
        frame.write_csv(file := output_directory / '<i id=injected> it\'s "mine" $x$.csv')
        summary = run_report(kind, file, options, output_directory)
        return SimpleNamespace(
            output_directory=output_directory, file=file, summary=summary, options=options
        )

    return run_case


@pytest.mark.parametrize("verdict", FILES)
def test_the_page_opens_with_the_answer_and_reads_on_a_phone(get_report, verdict, open_page):
    case = get_report(verdict)
    assert case.summary["verdict"] == verdict
    page = open_page(case.output_directory / "report.html", width=390)
    assert page.locator("#injected").count() == 0 and page.errors == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    first = page.locator(".sb-answers p, .sb-box").first
    assert first.bounding_box()["y"] < 150
    opening = {
        "holds": "From the first week",
        "approximate": "Of 99 estimates",
        "withheld": "The answers are withheld",
    }
    assert first.inner_text().startswith(opening[verdict])
    widths = page.locator("table").evaluate_all("tables => tables.map(t => t.offsetWidth)")
    assert max(widths) <= 358, "a group's name and its estimate are seen together"
    headings = page.locator("h2").all_inner_texts()
    assert headings == ["The checks", "What was read", "The models"]
    text = page.locator("main").inner_text()
    assert case.file.name in text and not re.search(r"\de[+-]\d|\.\d{5}|\btime\b| [xy] ", text)
    has_tick = page.locator("td", has_text="✓").count() > 0
    assert ("Assumed:" in text) == has_tick == (verdict != "withheld")


@pytest.mark.parametrize("page_format", ["A4", "Letter"])
@pytest.mark.parametrize("verdict", FILES)
def test_each_figure_prints_on_one_page_with_its_caption(
    get_report, verdict, page_format, open_page
):
    page = open_page(get_report(verdict).output_directory / "report.html", width=390)
    pdf = pypdf.PdfReader(io.BytesIO(page.pdf(format=page_format)))
    texts = ["".join(pdf_page.extract_text().split()) for pdf_page in pdf.pages]
    (text,) = (text for text in texts if "Figure2." in text)
    assert "standardizedresidual" in text
    (text,) = (text for text in texts if "Figure1." in text)
    figure = ElementTree.parse(get_report(verdict).output_directory / "figure.svg")
    assert all("".join(node.text.split()) in text for node in figure.iter(f"{SVG}text"))


def test_labels_stay_text_everywhere(get_report, open_page):
    case = get_report("holds")
    fitted = case.summary["models"]["poisson"]["fitted"]
    assert {row["group"] for row in fitted} == set(LABELS)
    assert (fitted[1]["time"], fitted[1]["date"]) == (1, "2024-05-02")
    text = open_page(case.output_directory / "report.html").locator("main").inner_text()
    assert all(label in text for label in LABELS) and f"expected {COUNT} at the last week" in text
    figure = ElementTree.parse(case.output_directory / "figure.svg")
    labels = {node.text for node in figure.iter(f"{SVG}text")}
    assert {*LABELS, COUNT, "week (days since 2024-05-01)"} <= labels
    methods = (case.output_directory / "methods.md").read_text()
    assert "<u " not in MarkdownIt().enable("table").render(methods)
    (command,) = re.findall(r"^    (.*)", methods, re.MULTILINE)
    assert shlex.split(command)[4:-2] == case.options
    assert shlex.split(command)[3].endswith(case.file.name)


@pytest.mark.parametrize("verdict", FILES)
def test_the_files_for_a_paper(get_report, verdict):
    case = get_report(verdict)
    figure = ElementTree.parse(case.output_directory / "figure.svg").getroot()
    assert round(float(figure.get("width").removesuffix("pt")) * 25.4 / 72) in (89, 183)
    assert not list(figure.iter(f"{SVG}image"))
    assert Image.open(case.output_directory / "figure.png").info["dpi"][0] == pytest.approx(
        300, 0.01
    )
    assert len(pypdf.PdfReader(case.output_directory / "figure.pdf").pages) == 1
    with (case.output_directory / "estimates.csv").open(encoding="utf-8-sig") as file:
        for row, answer in zip(csv.DictReader(file), case.summary["answers"], strict=True):
            assert row["group"] == escape_cell(answer["group"])
            assert row["verdict"] == answer["verdict"]
            assert float(row["upper"]) == pytest.approx(answer["upper"], rel=1e-5)
    methods = (case.output_directory / "methods.md").read_text()
    assert all(word in methods for word in ["normal(0, ", "R-hat", "CmdStan 2.", "doi:", verdict])


@pytest.mark.parametrize(
    ("doses", "ticks"),
    [
        ([0, 0.03, 0.1, 0.3, 1, 3, 10], "0 0.1 1 10"),
        ([0.03, 0.1, 0.3, 1, 3, 10], "0.01 0.1 1 10"),
        ([0, 0.1, 0.3, 1, 3, 10], "0 0.1 1 10"),
        ([0.1, 0.3, 1, 3, 10], "0.1 1 10"),
        ([1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4], "10⁻⁹ 10⁻⁸ 10⁻⁷ 10⁻⁶ 10⁻⁵ 10⁻⁴"),
    ],
)
def test_a_log_axis_has_room_for_its_ticks_and_a_zero_only_if_measured(doses, ticks, tmp_path):
    dose = np.repeat(doses, 2)
    rate = 500 + 400 * dose / (doses[3] + dose)
    pl.DataFrame({"dose": dose, "rate": rate}).write_csv(tmp_path / "a.csv")
    table = sb.read_curve(tmp_path / "a.csv", "dose", "rate")
    figure = ElementTree.fromstring(paper.render_figure(by_group(table), "svg"))
    axis = figure.find(".//*[@id='matplotlib.axis_1']")
    assert [node.text for node in axis.iter(f"{SVG}text")] == [*ticks.split(), "dose"]


@pytest.mark.parametrize("verdict", ["holds", "withheld"])
def test_the_draws_work_with_arviz(get_report, verdict):
    case = get_report(verdict)
    name = case.summary["best"]
    idata = az.from_netcdf(case.output_directory / f"draws_{name}.nc")
    assert az.loo(idata).elpd == pytest.approx(case.summary["models"][name]["elpd_loo"], abs=0.3)
    for plot in [
        az.plot_ppc_rootogram if verdict == "holds" else az.plot_ppc_dist,
        az.plot_loo_pit,
    ]:
        assert "y" in plot(idata, backend="none").viz["plot"]


def test_nothing_is_said_of_a_withheld_plateau(get_report, open_page):
    case = get_report("withheld")
    assert not any(model["parameters"] for model in case.summary["models"].values())
    text = open_page(case.output_directory / "report.html").locator("main").inner_text()
    assert "No shape on offer" in text and "plateau" not in text


@given(st.floats(0.05, 20), st.floats(0.1, 5))
def test_the_formulas_that_the_methods_quote(u, steepness):
    n, r = steepness + 0.3, steepness + np.log(2)
    printed = {
        "michaelis_menten": u / (1 + u),
        "hill": u**n / (1 + u**n),
        "logistic": (np.exp(r * u) - 1) / (np.exp(r * u) + np.exp(r) - 2),
        "exponential": 1 - np.exp(-u * np.log(2)),
        "spindle": u / np.cbrt(u**3 + 7),
    }
    w, k = 0.5, 2 + steepness
    v = u * np.log(2) / k**w
    printed["two_phase"] = 1 - w * np.exp(-k * v) - (1 - w) * np.exp(-v)
    printed["gompertz"] = np.exp(-np.exp(steepness * (1 - u)) * np.log(2))
    for name, expected in printed.items():
        log_remaining = SHAPES[name].compute_log_remaining(np.log(u), steepness, 0)
        assert -np.expm1(log_remaining) == pytest.approx(expected, abs=1e-9)


@given(st.text("ab1 \n\\`*_[]()<>!|$&;~#-.:/"))
def test_escaped_text_renders_as_itself(text):
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(f"a {escape_markdown(text)} b")
    assert [(t.type, t.content) for t in inline.children] == [
        ("text", f"a {' '.join(text.split())} b")
    ]


def test_what_a_spreadsheet_would_change_is_escaped():
    for label in [
        "=A1",
        "+x",
        "-Leu",
        "@a",
        "1.0",
        "007",
        "1e5",
        "3-4",
        "SEPT2",
        "Mar 1",
        "TRUE",
        "\t=1",
    ]:
        assert escape_cell(label) == f"'{label}"
    for label in [
        "control",
        "A1",
        "drug 10 µM",
        "marsh",
        "β-actin",
        "5-FU",
        "10 µM",
        "1",
        "0.5",
        "-1",
        "marker1",
        "E1",
    ]:
        assert escape_cell(label) == label


def read_estimates(output_directory):
    return pl.read_csv(output_directory / "estimates.csv", infer_schema_length=None)


@pytest.fixture(scope="module")
def speeds():
    file = sb.example_file("speeds.csv")
    table = sb.read_measurements(file, "speed (µm/h)", group="treatment", sample="experiment")
    return sb.analyze(table, EFFORT)


def test_the_superplot_shows_every_value_each_replicate_and_the_differences(speeds):
    data, effects = sb.draw_figure(speeds, y_label="Speed", log_y=True).axes
    assert (data.get_ylabel(), data.get_yscale(), data.get_xlabel()) == (
        "Speed",
        "log",
        "treatment",
    )
    labels = [label.get_text() for label in data.get_xticklabels()]
    assert labels == [f"{name}\nn = 4\n120 rows" for name in MEAN_SPEEDS]
    faint = np.concatenate([line.get_ydata() for line in data.lines if line.get_alpha()])
    assert sorted(faint) == sorted(speeds.table.frame["y"])
    means = simulate_speeds().group_by("treatment", "experiment").mean()["speed (µm/h)"]
    large = np.concatenate([line.get_ydata() for line in data.lines if line.get_zorder() == 3])
    assert sorted(large) == pytest.approx(sorted(means))
    expected = [[a["lower"], a["upper"]] for a in speeds.answers if a["quantity"] == "difference"]
    assert [list(segment[:, 1]) for segment in effects.collections[0].get_segments()] == expected


def test_the_paragraphs_and_the_estimates_of_measurements(speeds, tmp_path):
    sb.write_report(speeds, tmp_path, y_label="Speed")
    opening = (tmp_path / "methods.md").read_text().partition("# Supplement")[0]
    for phrase in [
        "n = 4 replicates (experiment) and 120 observations in each of 3 groups",
        "random effects for experiment and experiment × treatment",
        "The mean of speed (µm/h) in inhibitor minus that in control is −",
        "Grey lines join",
    ]:
        assert phrase in opening
    assert "y_label='Speed'" in (tmp_path / "analysis.ipynb").read_text()
    row = (
        read_estimates(tmp_path).filter(quantity="difference", group="inhibitor").row(0, named=True)
    )
    assert row["lower"] < MEAN_SPEEDS["inhibitor"] - MEAN_SPEEDS["control"] < row["upper"]
    assert (row["samples"], row["rows"]) == (4, 240) and row["probability_of_direction"] > 0.975


def test_proportions_with_numeric_labels_an_empty_combination_and_a_missing_value(tmp_path):
    frame = simulate_survival().with_row_index()
    frame = frame.with_columns(
        pl.when(pl.col("index") > 0).then("alive"),
        diet=pl.col("diet").rank("dense"),
        sex=pl.when(pl.col("index").is_between(1, 3))
        .then(pl.lit("male"))
        .otherwise(pl.lit("female")),
    )
    table = sb.read_proportions(frame.drop("index"), "alive", "flies", group="diet", by="sex")
    verdict = sb.analyze(table, EFFORT)
    for phrase in [
        "Where sex is female, the proportion of alive out of flies where diet is 2 minus that where diet is 1",
        "No comparison is given for diet 2 where sex is male",
        "1 row was left out.",
    ]:
        assert phrase in repr(verdict)
    sb.write_report(verdict, tmp_path)
    rows = read_estimates(tmp_path).filter(quantity="odds_ratio")
    assert rows["group", "by", "rows"].rows() == [(2, "female", 12)]


def test_a_suggestion_keeps_the_directories_and_in_python_is_a_call(tmp_path, monkeypatch):
    (tmp_path / "my data").mkdir()
    simulate_speeds().write_csv(file := tmp_path / "my data" / "a.csv")
    arguments = ["counts", file, "--count", "speed (µm/h)", "--log-y", "-o", "out/first"]
    command = run_command("report", *arguments, cwd=tmp_path).stderr.partition("run: ")[2]
    expected = [
        "measurements",
        "my data/a.csv",
        "--y",
        "speed (µm/h)",
        "--log-y",
        "-o",
        "out/first",
    ]
    assert shlex.split(command)[2:] == expected
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"read_measurements\('my data/a.csv', y="):
        sb.read_counts(file, "speed (µm/h)")


def test_no_saved_file_has_an_absolute_path(tmp_path, monkeypatch):
    simulate_speeds().write_csv(file := tmp_path / "a.csv")
    monkeypatch.chdir(tmp_path.anchor)
    verdict = sb.analyze(sb.read_measurements(file, "speed (µm/h)", group="treatment"), EFFORT)
    assert "sample='experiment'" in repr(verdict) and "--" not in repr(verdict)
    page = sb.write_report(verdict, tmp_path / "out")
    assert '<code class="sb-command">sb.analyze(' in page.read_text()
    assert not any(tmp_path.name.encode() in path.read_bytes() for path in page.parent.iterdir())


@pytest.mark.parametrize(("group_count", "panel_count"), [(6, 1), (30, 30)])
def test_a_few_curves_share_a_panel_and_many_get_one_each(group_count, panel_count):
    frame = build_grid(1, line=[LONG.format(i) for i in range(group_count)], x=[1, 2, 3, 4])
    figure = by_group(sb.read_curve(frame.with_columns(y=pl.col("x") ** 0.5), "x", "y", "line"))
    assert len({axes.get_title() for axes in figure.axes}) == panel_count


def test_long_labels_are_shortened_where_they_agree():
    labels = [
        "control",
        *(f"Columbia zero grown in long days, line {i} with drug" for i in (1, 10)),
    ]
    assert paper.fit_labels(labels, 30) == ["control", "…line 1…", "…line 10…"]
