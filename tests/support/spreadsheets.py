"""The smallest Excel workbook that holds some rows."""

import io
import zipfile
from html import escape


def as_xlsx(rows):
    def cell(column, line, text):
        return f'<c r="{"ABCDE"[column]}{line}" t="inlineStr"><is><t>{escape(text)}</t></is></c>'

    sheet = "".join(
        f'<row r="{line}">{"".join(cell(i, line, text) for i, text in enumerate(row))}</row>'
        for line, row in enumerate(rows, 1)
    )
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relation = f'<Relationships><Relationship Id="r1" Type="{kinds}/%s" Target="%s"/></Relationships>'
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("_rels/.rels", relation % ("officeDocument", "xl/workbook.xml"))
        archive.writestr("xl/_rels/workbook.xml.rels", relation % ("worksheet", "worksheets/1.xml"))
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{kinds}"><sheets><sheet name="A" r:id="r1"/></sheets></workbook>',
        )
        archive.writestr("xl/worksheets/1.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")
    return data.getvalue()
