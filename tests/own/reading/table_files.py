"""A small table of counts, and functions that modify and serialize it."""

import csv
import datetime as dt
import io
import zipfile

import openpyxl

HEADER = ["Plot", "Dose (µg)", "Moths"]
ROWS = [(["Süd", "Nord, alt"][i % 2], i * 0.25, i * i % 7) for i in range(14)]
ASCII_ROWS = [("ab"[i % 2], i, i * i % 7) for i in range(14)]
DATES = [dt.date(2024, 2, 25) + dt.timedelta(days=i) for i in range(14)]


def make_csv(rows=ROWS, header=HEADER, separator=",", decimal_mark="."):
    buffer = io.StringIO()
    cells = [
        [str(c).replace(".", decimal_mark) if isinstance(c, float) else c for c in row]
        for row in rows
    ]
    csv.writer(buffer, delimiter=separator, lineterminator="\n").writerows([header, *cells])
    return buffer.getvalue()


def make_unquoted_csv(rows, header=HEADER, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def replace_cell(column, value, row=3, rows=ROWS):
    return [(*r[:column], value, *r[column + 1 :]) if i == row else r for i, r in enumerate(rows)]


def replace_column(column, values):
    return [(*r[:column], v, *r[column + 1 :]) for r, v in zip(ROWS, values, strict=True)]


def replace_times(times):
    return replace_column(1, times)


def make_xlsx(rows=ROWS, header=HEADER, modify=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "June"
    for row in [header, *rows]:
        book.active.append(row)
    modify(book.active)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def replace_xml(content, old, new, part="xl/worksheets/sheet1.xml"):
    """Replace ``old`` in a workbook's XML by the chunks in ``new``, or truncate there if None."""
    source, buffer = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in source.namelist():
            chunks = [source.read(name)]
            if name == part:
                before, after = chunks[0].split(old, 1)
                chunks = [before] if new is None else [before, *new, after]
            with archive.open(name, "w") as stream:
                stream.writelines(chunks)
    return buffer.getvalue()


def make_ods(rows=ROWS, repeat_count=1):
    def format_cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(
        f'<table:table-row table:number-rows-repeated="{n}">{"".join(map(format_cell, row))}</table:table-row>'
        for row, n in [(HEADER, 1), *((row, repeat_count) for row in rows)]
    )
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="June">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return buffer.getvalue()
