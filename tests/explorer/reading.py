"""Taking things out of a parsed page."""


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def targets(page, selector, attribute="href"):
    return [node.attributes[attribute] for node in page.css(selector)]


def figures(page):
    return dict(zip(texts(page, "dt"), (text.split()[0] for text in texts(page, "dd")), strict=True))
