"""Finding the table in a CSV, TSV or xlsx file as people save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from payne.actions.textfiles import MAX_BYTES, read_bytes, read_text
from payne.errors import PayneError
from payne.spreadsheets import as_written
from payne.text import listing, one_line

# A tab comes first: under a lone heading, the commas of an unquoted urn are not separators.
_SEPARATORS = "\t,;|"
_MOST_ROWS = 20_000
_SAVE_AS = "Save it as .xlsx or CSV."

UNCALCULATED = "#UNCALCULATED"


class Line(NamedTuple):
    number: int
    cells: list[str]


class Sheet(NamedTuple):
    header: Line
    rows: list[Line]
    # Where a semicolon separates, a comma is usually the decimal mark.
    separator: str = ""


def read_sheet(path: Path, heading_score: Callable[[list[str]], int]) -> Sheet | None:
    """The header is the first line that scores. None if no line does."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise PayneError(f"{path} is an old or password-protected Excel file. {_SAVE_AS}")
    if not data.startswith(b"PK\x03\x04"):
        found = [_table(lines, heading_score, mark) for mark, lines in _delimited(path)]
        return max(filter(None, found), key=lambda s: heading_score(s.header.cells), default=None)
    tabs = {
        title: sheet
        for title, lines in _workbook(path, data).items()
        if (sheet := _table(lines, heading_score, ""))
    }
    if len(tabs) > 1:
        raise PayneError(
            f"{path} has a list of datasets on the tabs {listing(tabs)}. Put them on one tab."
        )
    return next(iter(tabs.values()), None)


def _table(lines: list[Line], score: Callable[[list[str]], int], separator: str) -> Sheet | None:
    tidy = (Line(number, [as_written(cell.strip()) for cell in cells]) for number, cells in lines)
    filled = [line for line in tidy if any(line.cells)]
    # A title can be a lone word such as "Tables", so the best of the first lines is the header.
    top = max(filled[:20], key=lambda line: score(line.cells), default=None)
    if top is None or not score(top.cells):
        return None
    rows = [line for line in filled if line.number > top.number and line.cells != top.cells]
    return Sheet(top, rows, separator)


def _delimited(path: Path) -> Iterator[tuple[str, list[Line]]]:
    text = read_text(path).text.lstrip("\ufeff").rstrip("\x1a")
    stated = re.match(r'"?sep=(.)"?\s*?[\r\n]', text)
    for separator in stated[1] if stated else _SEPARATORS:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        lines, start = [], 1
        try:
            for cells in reader:
                lines.append(Line(start, cells))
                start = reader.line_num + 1
        except csv.Error as error:
            raise PayneError(f"{path}, line {start}: this is not CSV ({error}).") from None
        yield separator, _bounded(path, lines)


def _workbook(path: Path, data: bytes) -> dict[str, list[Line]]:
    import openpyxl

    tabs = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > 4 * MAX_BYTES:
                raise PayneError(f"{path} is too large once unpacked. Save its list as CSV.")
        with warnings.catch_warnings(action="ignore"):
            results, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only)
                for only in (True, False)
            )
            for tab in (each for each in results.worksheets if each.sheet_state == "visible"):
                pair = (tab, formulas[tab.title])
                for each in pair:
                    # Some programs record a wrong size, which would cut rows off.
                    each.reset_dimensions()
                rows = zip(*(each.iter_rows(values_only=True) for each in pair), strict=True)
                lines = (
                    Line(number, list(map(_text, values, written)))
                    for number, (values, written) in enumerate(rows, start=1)
                )
                tabs[tab.title] = _bounded(path, [line for line in lines if any(line.cells)])
    except PayneError:
        raise
    except Exception as error:  # A damaged workbook fails in many ways, deep in its parsers.
        raise PayneError(
            f"{path} cannot be read as an Excel workbook ({one_line(str(error), 100)}). {_SAVE_AS}"
        ) from None
    return tabs


def _text(value: object, written: object) -> str:
    if value is None:
        # A formula with no saved result must not pass for an empty cell.
        return "" if written is None else UNCALCULATED
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.2f}"
    return str(value)


def _bounded(path: Path, lines: list[Line]) -> list[Line]:
    if sum(any(line.cells) for line in lines) > _MOST_ROWS:
        raise PayneError(f"{path} has more than {_MOST_ROWS:,} rows. Split the campaign.")
    return lines
