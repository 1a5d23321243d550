"""How much the reader takes on. Each limit is checked before the memory is spent."""

from pathlib import Path

from gpstudio.errors import GPStudioError

MEGABYTE = 1_000_000
FILE_BYTES = 1_000 * MEGABYTE
UNPACKED_BYTES = 1_000 * MEGABYTE
# Real workbooks unpack to at most some 30 times their size.
UNPACKED_RATIO = 100
UNPACKED_FLOOR = 100 * MEGABYTE
COLUMNS = 10_000
SHEET_CELLS = 30_000_000  # the rectangle from A1 to the last filled cell
FILE_CELLS = 200_000_000


def check_file(path: Path) -> None:
    if (size := path.stat().st_size) > FILE_BYTES:
        megabytes = {"size": size / MEGABYTE, "limit": FILE_BYTES / MEGABYTE}
        raise GPStudioError("tables.limit.file", file=path.name, **megabytes)


def check_shape(rows: int, columns: int, cell_limit: int) -> None:
    if columns > COLUMNS:
        raise GPStudioError("tables.limit.columns", columns=columns, limit=COLUMNS)
    if rows * columns > cell_limit:
        raise GPStudioError("tables.limit.cells", rows=rows, columns=columns, limit=cell_limit)


def check_unpacked(unpacked: int, packed: int) -> None:
    limit = min(UNPACKED_BYTES, max(UNPACKED_FLOOR, UNPACKED_RATIO * packed))
    if unpacked > limit:
        raise GPStudioError(
            "tables.limit.unpacked", size=unpacked / MEGABYTE, limit=limit / MEGABYTE
        )
