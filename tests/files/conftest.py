import openpyxl
import pytest

from gamkit.data.files import read_table
from gamkit.settings import FileSettings


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it with the given settings."""

    def write_and_read(content, name="data.csv", wanted=(), **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, FileSettings(**settings), wanted)

    return write_and_read


@pytest.fixture
def read_cells(read):
    """Read the given cells as column x of a tab-separated file, beside a row number."""

    def write_and_read(cells, **settings):
        return read("n\tx\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells, 1)), **settings)

    return write_and_read


@pytest.fixture
def workbook(tmp_path):
    """Write an xlsx file with the given rows on each named sheet."""

    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return write
