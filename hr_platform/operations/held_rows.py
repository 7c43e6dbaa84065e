"""Finds the IDs on a held export's faulty lines, where its error file leaves them out."""

from contextlib import suppress

import polars as pl

from hr_platform.adp.headers import HeaderMatcher
from hr_platform.config import Config
from hr_platform.lake.lake import Lake, LostFileError
from hr_platform.lake.receipts import Receipt
from hr_platform.readers.formats import open_grid
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.tables import build_schema

_IDS = ("PositionID", "AssociateID")


def ids_on_lines(lake: Lake, config: Config, receipt: Receipt, lines: pl.Series) -> pl.DataFrame:
    """The PositionID and the AssociateID on each of these lines, or null.

    In a row with shifted cells, either may hold a salary. So a Position ID is given only if it has
    the file's usual pattern of letters and digits. The caller must show only known Associate IDs.
    """
    parts = [pl.DataFrame(schema={"line": pl.Int64, **dict.fromkeys(_IDS, pl.String)})]
    matcher = HeaderMatcher(build_schema(config), config.columns)
    with suppress(LostFileError, UnreadableFile):
        content = lake.exports.read_original(receipt)
        if grid := open_grid(content, matcher.score, sheet=config.reading.sheet):
            at = {n: e.indexes[0] for n, e in matcher.mappings(grid.header).items() if n in _IDS}
            cells = {name: str(index) for name, index in at.items()}
            parts += [e.rows.select("line", **cells) for e in grid.blocks(sorted(at.values()))]
    position = pl.col("PositionID")
    form = position.str.replace_all(r"\p{L}", "A").str.replace_all("[0-9]", "9")
    is_usual = form.is_in(form.mode().implode()) & form.str.contains("A.*9|9.*A")
    rows = pl.concat(parts, how="diagonal_relaxed").with_columns(pl.when(is_usual).then(position))
    rows = rows.unique("line", keep="none")
    return lines.to_frame("line").join(rows, "line", "left", maintain_order="left").drop("line")
