"""Read a Parquet file into a `Sheet`. A column of vectors becomes a column for each entry."""

from pathlib import Path

import numpy as np

from .._common.checks import EXACT_INTEGERS
from .._common.extras import import_extra
from .._common.memory import require_memory
from .headings import role_of
from .sheet import Sheet
from .table import TableError, reporting_damage

_BYTES_PER_VALUE = 24  # In Arrow, in pandas, and in the matrix.


def read_parquet(path: Path, names: bool | None) -> Sheet:
    parquet = import_extra("pyarrow.parquet", "parquet")
    with reporting_damage(".parquet"), parquet.ParquetFile(path) as file:
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        count = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
        size = _BYTES_PER_VALUE * count + sum(group.total_byte_size for group in groups)
        require_memory(size, f"Reading {path}")
        frame = file.read().to_pandas()
    if frame.empty:
        raise TableError("the table is empty; save it again")
    if any(frame.index.names) or type(frame.index).__name__ != "RangeIndex":
        frame = frame.reset_index()
    sheet, blocks = Sheet(np.empty(0), [], [], frame=frame), [np.empty((len(frame), 0), "f4")]
    for heading, column in frame.items():
        first, kind, place = column.iloc[0], column.dtype.kind, len(sheet.headings)
        is_id = role_of(heading) == "id" or (kind in "iu" and column.abs().min() > EXACT_INTEGERS)
        is_id = is_id if place or names is None else names
        if isinstance(first, np.ndarray) and first.dtype.kind in "iuf":
            if len({np.shape(vector) for vector in column}) > 1:
                raise TableError(
                    f"the vectors of {heading!r} differ in length, or some are missing"
                )
            blocks.append(np.stack(column))
            sheet.headings += [f"{heading}[{index}]" for index in range(first.size)]
        elif (kind in "iuf" and not is_id) or type(first).__name__ == "Decimal":
            blocks.append(column.to_numpy(float, na_value=np.nan)[:, None])
            sheet.headings.append(str(heading))
        else:
            sheet.texts[place] = list(map(str, column.to_numpy(object, na_value="")))
            sheet.headings.append(str(heading))
            continue
        sheet.numeric += range(place, len(sheet.headings))
    sheet.values = np.hstack(blocks)
    sheet.doubts_first_column = names is None and 0 not in sheet.texts
    return sheet
