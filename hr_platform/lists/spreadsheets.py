"""A list as CSV or as an Excel workbook, in which text never becomes a formula.

Polars writes the workbook's XML, since a library that takes a cell at a time needs several
seconds for a large roster.
"""

from io import BytesIO
from xml.sax.saxutils import quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from xlsxwriter.utility import xl_col_to_name

from hr_platform.errors import PlatformError

EXCEL_ROWS = 1_048_575
_WIDEST = 100
_ROWS_AT_ONCE = 20_000
# Excel counts days from 1899-12-30, and Polars from 1970-01-01.
_EPOCH = 25_569
_FORMATS = "http://schemas.openxmlformats.org"
_SHEET = f'xmlns="{_FORMATS}/spreadsheetml/2006/main"'
_RELATION = f"{_FORMATS}/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_TYPES = f"""<Types xmlns="{_FORMATS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{_CONTENT}.sheet.main+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{_CONTENT}.styles+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_CONTENT}.worksheet+xml"/>
</Types>"""
# A cell's style is its place in cellXfs.
_NUMBER, _TEXT, _DATE, _HEADING = 1, 2, 3, 4
_STYLES = f"""<styleSheet {_SHEET}>
<numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><color rgb="FFFFFFFF"/><name val="Calibri"/></font></fonts>
<fills count="3"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill>
<fill><patternFill patternType="solid"><fgColor rgb="FF1F4E79"/></patternFill></fill></fills>
<borders count="1"><border/></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="5"><xf numFmtId="0" xfId="0"/>
<xf numFmtId="0" xfId="0" applyAlignment="1"><alignment horizontal="left"/></xf>
<xf numFmtId="49" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="164" xfId="0" applyNumberFormat="1" applyAlignment="1">
<alignment horizontal="left"/></xf>
<xf numFmtId="49" fontId="1" fillId="2" xfId="0" applyFont="1" applyFill="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""


def as_csv(rows: pl.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs. Text that starts like a formula gets an apostrophe."""
    guarded = rows.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'${1}"))
    output = BytesIO()
    guarded.write_csv(output, include_bom=True)
    return output.getvalue()


def as_workbook(rows: pl.DataFrame, title: str) -> bytes:
    """One sheet called `title`, with a filter and a frozen row of headings."""
    if rows.height > EXCEL_ROWS:
        raise PlatformError(f"Excel holds {EXCEL_ROWS:,} rows, and this has more. Ask for a .csv.")
    parts = {
        "[Content_Types].xml": _TYPES,
        "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {_SHEET} xmlns:r="{_RELATION}"><sheets>'
        f'<sheet name={quoteattr(title)} sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relations(
            worksheet="worksheets/sheet1.xml", styles="styles.xml"
        ),
        "xl/styles.xml": _STYLES,
    }
    area = f"A1:{xl_col_to_name(rows.width - 1)}{rows.height + 1}"
    headings = pl.DataFrame({name: [name] for name in rows.columns})
    output = BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1) as package:
        for name, text in parts.items():
            package.writestr(name, text)
        with package.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(_opening(rows, area).encode() + _rows_xml(headings, _HEADING))
            for some in rows.iter_slices(_ROWS_AT_ONCE):
                sheet.write(_rows_xml(some, _TEXT))
            sheet.write(f'</sheetData><autoFilter ref="{area}"/></worksheet>'.encode())
    return output.getvalue()


def _relations(**targets: str) -> str:
    listed = "".join(
        f'<Relationship Id="{kind}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{_FORMATS}/package/2006/relationships">{listed}</Relationships>'


def _opening(rows: pl.DataFrame, area: str) -> str:
    longest = rows.select(pl.all().cast(pl.String).str.len_chars().max().fill_null(0))
    columns = "".join(
        f'<col min="{number}" max="{number}" customWidth="1" '
        f'width="{min(_WIDEST, max(len(name) + 2, length) + 3)}"/>'
        for number, (name, length) in enumerate(longest.row(0, named=True).items(), 1)
    )
    return (
        f'<worksheet {_SHEET}><dimension ref="{area}"/><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        f"</sheetView></sheetViews><cols>{columns}</cols><sheetData>"
    )


def _rows_xml(rows: pl.DataFrame, text_style: int) -> bytes:
    cells = (
        _cell(pl.nth(place), dtype, text_style).fill_null("<c/>")
        for place, dtype in enumerate(rows.dtypes)
    )
    output = BytesIO()
    lines = rows.select(pl.concat_str(pl.lit("<row>"), *cells, pl.lit("</row>")))
    lines.write_csv(output, include_header=False, quote_style="never")
    return output.getvalue()


def _cell(value: pl.Expr, dtype: pl.DataType, text_style: int) -> pl.Expr:
    if dtype == pl.Date:
        return f'<c s="{_DATE}"><v>' + (value.cast(pl.Int32) + _EPOCH).cast(pl.String) + "</v></c>"
    if dtype == pl.Boolean:
        return f'<c s="{_NUMBER}" t="b"><v>' + value.cast(pl.Int8).cast(pl.String) + "</v></c>"
    if dtype.is_numeric():
        return f'<c s="{_NUMBER}"><v>' + value.cast(pl.String) + "</v></c>"
    # XML cannot hold control characters, and Excel reads _x0041_ as the letter A.
    text = value.cast(pl.String).str.replace_many(
        {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
        | {chr(code): " " for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)}
    )
    text = text.str.replace_all("_(x[0-9A-Fa-f]{4}_)", "_x005F_${1}")
    return f'<c s="{text_style}" t="inlineStr"><is><t>' + text + "</t></is></c>"
