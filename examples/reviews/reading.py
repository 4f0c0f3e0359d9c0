"""Reads a user's labelled reviews: a table as people and spreadsheets save it, or a folder laid out like aclImdb."""

import codecs
import csv
import io
import pathlib
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

# The first name of each kind wins if a table has several.
TEXT_COLUMNS = ("text", "review", "review text", "sentence", "content", "comment")
LABEL_COLUMNS = ("label", "sentiment", "polarity", "class", "target")
LABELS = {
    **dict.fromkeys(["0", "-1", "neg", "negative", "false", "no"], 0),
    **dict.fromkeys(["1", "pos", "positive", "true", "yes"], 1),
}
DELIMITERS = ",;\t|"
MOST_TITLE_LINES = 50


class Review(NamedTuple):
    text: str
    label: int  # 1 is positive.


class DataError(Exception):
    """Data that cannot be used. The message says where, why, and how to mend it."""


def read(path: pathlib.Path) -> list[Review]:
    try:
        return _read_folder(path) if path.is_dir() else _read_table(path)
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}") from None


def _read_folder(root: pathlib.Path) -> list[Review]:
    reviews = [
        Review(_decode(file).strip(), LABELS[kind])
        for part in ("", "train", "test")
        for kind in ("neg", "pos")
        for file in sorted((root / part / kind).glob("[!.]*.txt"))
    ]
    if not reviews:
        raise DataError(f"{root} has no reviews: no pos/*.txt or neg/*.txt, there or under train/ or test/.")
    return reviews


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:  # UTF-16 with no mark, and an ASCII letter first.
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    # Excel's plain "CSV" on Windows has single bytes for accents, and no sequence that UTF-8 would accept.
    return "utf-8-sig" if data.isascii() or not data.decode("utf-8", "ignore").isascii() else "cp1252"


def _decode(path: pathlib.Path) -> str:
    """A file's text, with Unix line ends."""
    data = path.read_bytes()
    if data.startswith((b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise DataError(f"{path} is an archive, a workbook or a Parquet file. Unpack it, or save it as CSV.")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DataError(f"{path}, line {line}: the text is not valid {error.encoding}. Save it as UTF-8.") from None
    if encoding == "cp1252":
        print(f"{path} is not UTF-8, so it is read as Windows-1252.", file=sys.stderr)
    return re.sub(r"\r+\n|\r", "\n", text).rstrip("\x1a")


def _names(cells: list[str]) -> list[str]:
    return [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _find_header(path: pathlib.Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the columns' names. Titles and notes may come before it."""
    for number, line in enumerate(lines[:MOST_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if set(names) & set(TEXT_COLUMNS) and set(names) & set(LABEL_COLUMNS):
                return number, delimiter, names
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise DataError(f"{path} is empty.")
    raise DataError(
        f"{path} needs a header that names a column of text ({', '.join(TEXT_COLUMNS)}) and one of labels "
        f"({', '.join(LABEL_COLUMNS)}), with commas, semicolons or tabs between. It begins {first[:80]!r}."
    )


def _column(path: pathlib.Path, names: list[str], known: tuple[str, ...]) -> int:
    candidates = [name for name in names if name in known]
    if names.count(known[0]) == 1:
        return names.index(known[0])
    if len(candidates) > 1:
        raise DataError(f"{path} has the columns {' and '.join(candidates)}. Name only the one to use {known[0]!r}.")
    return names.index(candidates[0])


def _rows(path: pathlib.Path, lines: list[str], skipped: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, and where it starts."""
    rows = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        where = f"{path}, line {skipped + rows.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            raise DataError(f'{where}: a quote is unclosed or misplaced. Inside quotes, write " as "".') from error
        if any(cells):
            yield where, cells


def _label(where: str, cell: str) -> int:
    try:
        label = LABELS.get(f"{float(cell.replace(',', '.')):g}")  # A spreadsheet may write 1 as 1,00 or 1E+00.
    except ValueError:
        label = LABELS.get(cell.lower())
    if label is None:
        raise DataError(f"{where}: the label is {cell[:40]!r}. It must be 0 or 1, or negative or positive.")
    return label


def _read_table(path: pathlib.Path) -> list[Review]:
    csv.field_size_limit(sys.maxsize)
    lines = [line.rstrip(" \n") + "\n" for line in io.StringIO(_decode(path))]
    header_line, delimiter, names = _find_header(path, lines)
    text, label = _column(path, names, TEXT_COLUMNS), _column(path, names, LABEL_COLUMNS)
    width = max(index for index, name in enumerate(names, 1) if name)

    reviews = []
    for where, cells in _rows(path, lines, header_line, delimiter):
        if len(cells) <= max(text, label) or any(cells[width:]):
            raise DataError(
                f"{where}: the header has {width} columns and this row has {len(cells)}. "
                f"Text that holds {delimiter!r} or a line break must be in double quotes."
            )
        if _names([cells[label]]) == [names[label]] and _names(cells) == names:
            continue  # The header again, where files were joined.
        if not cells[text]:
            raise DataError(f"{where}: the text is empty. Fill it in, or delete the row.")
        reviews.append(Review(cells[text], _label(where, cells[label])))
    if not reviews:
        raise DataError(f"{path} has a header but no rows.")
    return reviews
