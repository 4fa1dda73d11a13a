"""An invented government site, whose menu is longer than all that a topic reads of a page."""

_SECTIONS = "เกี่ยวกับหน่วยงาน ข่าวประชาสัมพันธ์ การจัดซื้อจัดจ้าง บริการประชาชน กฎหมายและระเบียบ การบริหารงานบุคคล"
_ITEMS = "ประวัติความเป็นมา วิสัยทัศน์และพันธกิจ โครงสร้างผู้บริหาร แผนปฏิบัติราชการ รายงานประจำปี คู่มือการปฏิบัติงาน"
_MENU = {
    section: [f'<a href="/{section}/{item}">{item}{section}</a>' for item in _ITEMS.split()]
    + [f'<a href="/{section}/{year}">{section}ประจำปีงบประมาณ {year}</a>' for year in range(2555, 2565)]
    for section in _SECTIONS.split()
}
MENU_BYTES = sum(
    len(link.partition(">")[2].removesuffix("</a>").encode()) for m in _MENU.values() for link in m
)

_LISTS = "".join(f"<li>{name}<ul><li>{'<li>'.join(links)}</ul>" for name, links in _MENU.items())
_ROWS = "".join(f"<tr><td><b>{name}</b><tr><td>{'<tr><td>'.join(links)}" for name, links in _MENU.items())
_NOTICE = "สงวนลิขสิทธิ์ พ.ศ. 2549 กรมตัวอย่าง"
LAYOUTS = {
    "nav": f"<nav><ul>{_LISTS}</ul></nav><div>{{}}</div><footer>{_NOTICE}</footer>",
    "ul": f"<ul>{_LISTS}</ul><div>{{}}</div><p>{_NOTICE}",
    "table": f"<table><tr><td><table>{_ROWS}</table><td>{{}}<tr><td><font>{_NOTICE}</font></table>",
}


def behind_a_menu(html, layout):
    return LAYOUTS[layout].format(html)
