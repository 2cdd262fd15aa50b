"""The calls to the libraries for binary formats, run as a script in a process of its own.

On a damaged or very sparse file these libraries can abort or ask for tens of gigabytes, which would end a
server and every visitor's work. The script imports nothing from the package, so that it starts quickly.
Every answer has a "shape"; past the limits it has no cells, and the caller words the refusal.
"""

import contextlib
import io
import pickle
import sys
from typing import Any

MAX_MEMORY = 6 * 2**30
Limits = tuple[int, int, int]


def workbook(data: bytes, limits: Limits, sheet: str | int | None) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in sorted(sheets, key=lambda entry: entry.visible != SheetVisibleEnum.Visible)]
    chosen = _choose(names, sheet)
    answer: dict[str, Any] = {"sheets": names, "sheet": chosen, "shape": (0, 0)}
    if chosen is None:
        return answer
    cells = book.get_sheet_by_name(chosen)
    answer["shape"] = (cells.height - 1, cells.width)
    if cells.height - 1 <= _most_rows(cells.width, limits):
        columns = list(zip(*cells.to_python(skip_empty_area=False, preserve_errors=True), strict=True))
        answer["columns"] = [[_cell_text(cell) for cell in column] for column in columns]
        answer["has_fractions"] = [any(isinstance(c, float) and c % 1 for c in column) for column in columns]
    return answer


def statistical(data: bytes, limits: Limits, reader: str) -> dict[str, Any]:
    import pyreadstat

    read = getattr(pyreadstat, reader)
    _, meta = read(io.BytesIO(data), metadataonly=True)
    most = _most_rows(meta.number_columns, limits)
    if (meta.number_rows or 0) > most:
        return {"shape": (meta.number_rows or 0, meta.number_columns)}
    declared = {} if reader in ("read_xport", "read_por") else {"user_missing": True}
    # Some formats do not state their length. One row past the limit is enough to refuse them.
    row_limit = 0 if meta.number_rows else max(most, 0) + 1
    table, meta = read(io.BytesIO(data), row_limit=row_limit, **declared)
    return {
        "shape": table.shape,
        "table": table,
        "labels": meta.column_names_to_labels,
        "value_labels": meta.variable_value_labels,
        "measures": meta.variable_measure,
        "missing_ranges": meta.missing_ranges,
        "missing_tags": meta.missing_user_values,
    }


def r_frame(data: bytes, limits: Limits, sheet: str | int | None) -> dict[str, Any]:
    """A data frame as bare vectors with their attributes, since rdata's own frames lose dates and labels."""
    import rdata

    parsed = rdata.parser.parse_data(data, extension=".rda" if data.startswith(b"RD") else ".rds")
    convert = rdata.conversion.SimpleConverter({}, default_encoding=parsed.extra.encoding or "utf-8").convert

    def attributes(node: Any) -> dict[str, Any]:
        return convert(node.attributes) if node.attributes else {}

    objects = _r_objects(parsed.object, convert)
    frames = {name: node for name, node in objects.items() if "data.frame" in attributes(node).get("class", ())}
    chosen = _choose(list(frames), sheet)
    answer: dict[str, Any] = {"sheets": list(frames), "sheet": chosen, "shape": (0, 0)}
    if chosen is not None:
        about, vectors = attributes(frames[chosen]), frames[chosen].value
        row_names = about["row.names"]
        compact = hasattr(row_names, "mask") and len(row_names) == 2
        answer["shape"] = rows, width = abs(int(row_names[1])) if compact else len(row_names), len(vectors)
        if rows <= _most_rows(width, limits):
            answer |= {"names": about["names"], "row_names": row_names}
            answer["vectors"] = [(convert(vector), attributes(vector)) for vector in vectors]
    return answer


def _r_objects(node: Any, convert: Any) -> dict[str, Any]:
    """An .RData file is a linked list of named objects; an .rds file is one object without a name."""
    objects = {}
    while node.info.type.name == "LIST":
        objects[str(convert(node.tag))], node = node.value
    return objects or {"": node}


def _choose(names: list[str], wanted: str | int | None) -> str | None:
    if isinstance(wanted, str):
        return wanted if wanted in names else None
    return dict(enumerate(names)).get(wanted or 0)


def _most_rows(width: int, limits: Limits) -> int:
    rows, columns, cells = limits
    return -1 if width > columns else min(rows, cells // max(width, 1))


def _cell_text(cell: Any) -> str | None:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(getattr(cell, "value", cell)) or None


def main() -> None:
    # Windows has no such limit, and a stricter one may already be in force.
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    task, arguments = pickle.load(sys.stdin.buffer)
    try:
        answer = {"workbook": workbook, "statistical": statistical, "r_frame": r_frame}[task](*arguments)
    except Exception as error:
        answer = {"error": str(error) or type(error).__name__}
    pickle.dump(answer, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    main()
