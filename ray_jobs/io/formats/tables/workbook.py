"""Excel workbooks."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from ecre_models.errors import InputError
from ray_jobs.io.formats.rows import RawRow
from ray_jobs.io.formats.tables.header import CellRows, Header, count_filled
from ray_jobs.io.storage import Location


class WorkbookRows(CellRows):
    """The rows of each sheet that has a text column, one sheet after another."""

    is_loaded_whole = True

    @classmethod
    @contextmanager
    def explain_errors(cls, location: Location) -> Iterator[None]:
        try:
            yield
        except CalamineError as error:
            raise InputError(
                f"{location} cannot be read as an Excel workbook ({error}); save it again as "
                ".xlsx, with no password"
            ) from None

    def _open(self, stream: BinaryIO) -> None:
        self._stream = stream

    @contextmanager
    def loaded(self) -> Iterator[None]:
        self._tables = self._load()
        self._headers = [header for header, _ in self._tables]
        try:
            yield
        finally:
            self._tables, self._cursor = [], None

    def _load(self) -> list[tuple[Header, list[list[Any]]]]:
        # Calamine would report an error of the store as damage to the workbook.
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(self._stream.read()))
        names = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        sheets = [workbook.get_sheet_by_name(name).to_python() for name in names]
        tables = [(self._find_header(rows), rows) for rows in sheets]
        return [(header, rows) for header, rows in tables if header.known_names] or tables

    def _records(self) -> Iterator[tuple[Header, Sequence[Any]]]:
        for header, rows in self._tables:
            for cells in filter(count_filled, rows[header.row + 1 :]):
                yield header, [_as_integer_if_whole(cell) for cell in cells]

    def _select(self, row: RawRow) -> RawRow:
        selected = super()._select(row)
        for name in self._options.text_columns:
            # Excel turns a text such as 42 or TRUE into a value of another type.
            if isinstance(selected, dict) and selected.get(name) is not None:
                selected[name] = str(selected[name])
        return selected


def _as_integer_if_whole(cell: object) -> object:
    """Restore an integer, which Excel stores as a float that is exact up to 2**53."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return cell
