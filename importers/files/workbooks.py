"""Reads the sheets of an Excel or OpenDocument workbook, with calamine."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from ...core.errors import Invalid, needing_extra
from . import limits
from .locations import File
from .options import FileOptions
from .table import HEADER_WITHIN_LINES, CountKnown, Row, Table

with needing_extra("excel", "reading a workbook"):
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

Grid = list[list[Any]]

KEPT_DIGITS = 15  # of a number, in a spreadsheet
_FORMULA = re.compile(
    rb'<c [^>]*?r="([A-Z]+)(\d+)"[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>'
)
_UNCALCULATED = Invalid("its formula was never calculated; open the workbook and save it again")


def read_workbook(file: File, options: FileOptions, count_known: CountKnown) -> list[Table]:
    """Reads the sheets that are named, or else the one visible sheet that could be meant."""
    if is_zipfile(file.path):
        with ZipFile(file.path) as parts:
            limits.require_bytes(file, sum(one.file_size for one in parts.infolist()))
    try:
        with file.path.open("rb") as opened:
            book = CalamineWorkbook.from_filelike(opened)
        if missing := [name for name in options.sheets if name not in book.sheet_names]:
            raise ValueError(f"it has no sheet {missing[0]!r}, only {', '.join(book.sheet_names)}")
        shown = [
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        ]
        grids = {name: _grid(file, book, name) for name in options.sheets or shown}
    except CalamineError as error:
        raise ValueError(error) from None
    tables = {
        name: _table(f"{file}, sheet {name}", grid, options, count_known)
        for name, grid in grids.items()
        if any(map(_has_cells, grid))
    }
    likely = [name for name, one in tables.items() if count_known(one.columns)] or list(tables)
    if len(likely) > 1 and not options.sheets:
        advice = "Name each that is to be read with --sheet"
        raise Invalid(f"{file} has the sheets {', '.join(map(repr, likely)):.500}. {advice}")
    return [tables[name] for name in (tables if options.sheets else likely)]


def _grid(file: File, book: CalamineWorkbook, name: str) -> Grid:
    """Returns a sheet's cells from A1. One that is merged over several rows stands in each."""
    has_merges = file.suffix != ".ods"  # that calamine can tell
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    grid: Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    height, width = len(grid), len(grid[0]) if grid else 0
    for row, column in _uncalculated(file, name):
        if row < height and column < width:
            grid[row][column] = _UNCALCULATED
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in grid[top : bottom + 1] if left < width else ():
            row[left] = grid[top][left]
    return grid


def _uncalculated(file: File, name: str) -> Iterator[tuple[int, int]]:
    """Yields the cells whose formulas a program wrote with no value, or with a 0 to stand in."""
    if file.suffix not in (".xlsx", ".xlsm"):
        return
    with ZipFile(file.path) as parts:
        book = parts.read("xl/workbook.xml")
        sheet = next(one for one in _elements(book, "sheet") if one["name"] == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = _elements(parts.read("xl/_rels/workbook.xml.rels"), "Relationship")
        target = next(one["Target"] for one in links if one["Id"] == link)
        cells = parts.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if b'fullCalcOnLoad="1"' in book:  # a spreadsheet program takes this out as it saves
        for letters, number, value in _FORMULA.findall(cells):
            if value in (b"", b"0"):
                column = sum((one - 64) * 26**at for at, one in enumerate(reversed(letters)))
                yield int(number) - 1, column - 1


def _elements(xml: bytes, tag: str) -> list[dict[str, str]]:
    return [one.attrib for one in ElementTree.fromstring(xml).iterfind(f".//{{*}}{tag}")]


def _table(title: str, grid: Grid, options: FileOptions, count_known: CountKnown) -> Table:
    """The header is the row, among the first ones, that has the most known names."""

    def names(at: int) -> list[str]:
        return ["" if one is None else str(_value(one)).strip() for one in grid[at]]

    def likeness(at: int) -> tuple[int, int]:
        return count_known(found := [*filter(None, names(at))]), len(found)

    header = -1 if options.columns else max(range(len(grid))[:HEADER_WITHIN_LINES], key=likeness)
    columns = [*options.columns] or names(header)

    def rows() -> Iterator[Row]:
        for number, row in enumerate(grid[header + 1 :], header + 2):
            if _has_cells(row):
                yield number, [*map(_value, row), *[None] * (len(columns) - len(row))]

    return Table(title, columns, rows(), "row", is_typed_in=True)


def _has_cells(row: list[Any]) -> bool:
    return any(one is not None and str(one).strip() for one in row)


def _value(cell: Any) -> Any:
    match cell:
        case CellError():
            return Invalid(f"it is a spreadsheet's error, {cell.value}")
        case float() if abs(cell) > 10**KEPT_DIGITS:  # an exponent shows that it is rounded
            return f"{cell:.{KEPT_DIGITS}e}"
        case float() if cell.is_integer():
            return int(cell)
    return cell
