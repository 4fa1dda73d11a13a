"""Odd pages, by name. Each is the home page of a site, or a dict of the site's pages by path.

From those in ONWARD a visitor gets further than the home page; from those in GUARDS nobody does.
"""

import secrets
from urllib.parse import urlsplit

from tests.support.web import Response, html_response

LINK = '<a href="/next">next</a>'
XHTML = '<html xmlns="http://www.w3.org/1999/xhtml"><head>{}</head><body>{}</body></html>'
THAI = "<p>" + "ยินดีต้อนรับสู่เว็บไซต์ขององค์การบริหารส่วนตำบล " * 20
POST_BACK = """<form method="post" action="./Default.aspx" id="form1">
<input type="hidden" name="__EVENTTARGET"><script>var theForm = document.forms['form1'];
function __doPostBack(target, argument) {
theForm.__EVENTTARGET.value = target; theForm.submit(); }</script>"""
JUMP_MENU = """<script>function MM_jumpMenu(targ,selObj,restore){ //v3.0
eval(targ+".location='"+selObj.options[selObj.selectedIndex].value+"'"); }</script>"""


def script(code):
    return f"<script>{code}</script>"


def button(code):
    return f'<button type="button" onclick="{code}">เข้าสู่เว็บไซต์</button>'


def refresh(content):
    return f'<meta http-equiv="refresh" content="{content}">'


def menu(code, *values):
    options = "".join(f'<option value="{value}">{value}</option>' for value in values)
    return f'<select onchange="{code}"><option value="">เลือก</option>{options}</select>'


def xhtml(head, body):
    return html_response(XHTML.format(head, body), headers={"Content-Type": "application/xhtml+xml"})


def with_script_file(html, code):
    return {"/": html, "/site.js": Response(code.encode(), headers={"Content-Type": "text/javascript"})}


def gate(otherwise):
    """The home page links onward once it is sent the cookie."""
    return lambda request: html_response(LINK) if "seen=1" in request.headers.get("Cookie", "") else otherwise


def with_session_ids(link):
    """Three pages that link to each other, with a new session id at each visit."""

    def handler(request):
        links = [link.format(page=page, id=secrets.token_hex(16)) for page in ("viewforum.php", "faq.php")]
        name = urlsplit(request.url).path.partition(";")[0]
        return html_response(name + "".join(f'<a href="{href}">more</a>' for href in links))

    return handler


def lower_case_escapes(request):
    if request.path == "/%E0%B8%82":
        return Response(status=301, headers={"Location": "/%e0%b8%82"})
    return html_response({"/": '<a href="/ข">ข</a>', "/%e0%b8%82": LINK}.get(request.path, "The end"))


ONWARD = {
    # Scripts that run as the page loads.
    "script-replace": script('window.location.replace("main.php")'),
    "script-assign": script("document.location.assign( 'main.php' );"),
    "script-top": script("top.location='main.php'"),
    "script-brackets": script("window['location']['href']='main.php'"),
    "script-template-literal": script("location.href=`/th/home`"),
    "script-json-slashes": script(r'window.location.href = "\/th\/home\/";'),
    "script-unicode-escapes": script(r'location.href = "/\u0e02\x61?a=1\u0026b=2";'),
    "script-entities-stay": script('location.href = "/p?a=1&copy=2"'),
    "script-bare-word": script("location.href = 'home'"),
    "script-only-a-query": script("if (!location.search) location.href = '?lang=th'"),
    "script-pathname": script("if (location.pathname == '/') location.pathname = '/th/'"),
    "script-old-comment-marks": '<script language="JavaScript"><!--\nlocation="main.php"\n//--></script>',
    "script-cdata": '<script type="text/javascript">\n//<![CDATA[\nlocation="main.php";\n//]]>\n</script>',
    "script-module": '<script type="module">location.replace("/app/")</script>',
    "script-comment-after": script('location.href = "main.php" // the new site\n'),
    "script-no-semicolon": script('location.href = "main.php"\nvar done = true'),
    "script-after-slashes-in-text": script('var home = "http://a.test/"; location.href = "main.php";'),
    "script-after-quote-in-regex": script("var s = 'a'.replace(/'/g, ''); location.href = 'main.php';"),
    "script-after-division": script("var half = (4) / 2; location.href = 'main.php'; var third = 6 / 3;"),
    "script-timer-function": script("setTimeout(function () { location.href = 'main.php' }, 5000)"),
    "script-timer-text": script("""setTimeout("location.href='main.php'", 3000)"""),
    "script-timer-escaped-text": script(r"""setTimeout('location.href=\'main.php\'', 3000)"""),
    "script-constant": script('var target = "main.php";\nwindow.location.href = target;'),
    "script-joined-literals": script('location.href = "/th/" + "main.php";'),
    "script-origin-and-path": script('location.href = location.origin + "/main.php";'),
    "script-jquery-attr": script(
        "const $ = o => ({attr(k, v) { o[k] = v }}); $(location).attr('href', '/th/')"
    ),
    "script-writes-a-link": script("""document.write('<a href="main.php">enter</a>')"""),
    "script-in-a-file": with_script_file('<script src="site.js"></script>', "location.href = 'main.php'"),
    "script-computed": script("location.href = '/' + ['th', 'home'].join('/')"),
    "script-under-base": '<base href="/web/">' + script("location.href = 'main.php'"),
    "script-legacy-query": html_response(script("location.href = '/s?q=ข่าว'"), charset="windows-874"),
    "body-onload": "<body onload=\"location.href='main.php'\">",
    "frameset-onload": "<frameset onload=\"top.location='main.php'\" rows=*><frame></frameset>",
    # Handlers and menus.
    "button-href": button("location.href='main.php'"),
    "button-entities": button("location.href=&quot;index.php?a=1&amp;b=2&quot;; return false;"),
    "button-label-first": "<input type=button onClick=\"javascript:parent.location='main.php'\" value=go>",
    "button-open-self": button("window.open('main.php', '_self')"),
    "button-named-function": script("function enter() { location = 'main.php' }") + button("enter()"),
    "button-function-argument": script("function go(url) { location.href = url }") + button("go('main.php')"),
    "button-listener": "<button id=b>go</button>"
    + script("b.addEventListener('click', () => location.href = 'main.php')"),
    "row-onclick": "<table><tr onclick=\"document.location='detail.php?id=7'\"><td>ข่าว</table>",
    "row-data-href": '<table><tr data-href="detail.php" onclick="location=this.dataset.href"><td>ข่าว</table>',
    "row-listener": '<button data-url="detail.php">ข่าว</button>'
    + script("document.querySelector('button').onclick = function () { location = this.dataset.url }"),
    "image-onclick": "<img alt=enter onclick=\"self.location.href='main.php'\">",
    "anchor-hash-onclick": "<a href=# onclick=\"location.href='main.php';return false\">go</a>",
    "anchor-javascript": "<a href=\"javascript:location.href='main.php'\">go</a>",
    "anchor-javascript-escaped": '<a href=" JavaScript:void(location.href=%27main.php%27)">go</a>',
    "anchor-popup": "<a href=\"javascript:void(window.open('map.html','map','width=400'))\">map</a>",
    "dreamweaver-popup": script(
        "function MM_openBrWindow(theURL,name,features){window.open(theURL,name,features)}"
    )
    + "<a href=\"javascript:;\" onclick=\"MM_openBrWindow('map.html','','width=400')\">map</a>",
    "dreamweaver-go-to-url": script(
        "function MM_goToURL() { var i, args=MM_goToURL.arguments;\n"
        """for (i=0; i<(args.length-1); i+=2) eval(args[i]+".location='"+args[i+1]+"'"); }"""
    )
    + button("MM_goToURL('parent','main.php');return document.MM_returnValue"),
    "dreamweaver-jump-menu": JUMP_MENU + menu("MM_jumpMenu('parent',this,0)", "a.html", "b.html"),
    "menu-value": menu("location=this.value", "a.html", "/b/"),
    "menu-selected-index": menu("window.open(this.options[this.selectedIndex].value,'_top')", "a.html"),
    "menu-bare-words": menu("location.href=this.value", "about"),
    "menu-prefix": menu("location.href='list.php?year='+this.value", "2569"),
    "menu-named-function": script("function jump(s) { location.href = s.value }")
    + menu("jump(this)", "a.html"),
    "menu-groups": '<select onchange="location=this.value"><option value="">-<optgroup label=x>'
    '<option value="a.html">a<option value="closed.html" disabled>b</optgroup></select>',
    "menu-and-go-button": '<form><select name=m><option value="">-<option value="a.html">a</select>'
    '<input type=button value=Go onclick="location=this.form.m.value"></form>',
    "form-of-one-button": '<form action="main.php"><input type="submit" value="เข้าสู่เว็บไซต์"></form>',
    "form-drops-its-query": '<form action="main.php?old=1"><button>go</button></form>',
    "form-hidden-fields": '<form action="index.php"><input type=hidden name=page value="a b">'
    "<button>go</button>",
    "form-named-button": '<form action="index.php"><button name=lang value=th>ไทย</button></form>',
    "form-formaction": '<form action="unused.php"><button formaction="main.php">go</button></form>',
    "form-post": '<form action="main.php" method="post"><button>go</button></form>',
    # Refreshes: HTML, "shared declarative refresh steps".
    "refresh-header": html_response("", headers={"Refresh": "0;url=main.php"}),
    "refresh-header-on-404": html_response("Moved", status=404, headers={"Refresh": "0;url=main.php"}),
    "refresh-header-on-text": Response(
        b"wait", 200, {"Content-Type": "text/plain", "Refresh": "1; url=/next"}
    ),
    "refresh-no-url-word": refresh("0; main.php"),
    "refresh-comma": refresh("0,URL = main.php"),
    "refresh-space": refresh("2 url=main.php"),
    "refresh-fraction": refresh(".5;url=main.php"),
    "refresh-quoted": refresh("0;URL='main.php' ignored"),
    "refresh-unclosed-quote": refresh("0;url='main.php"),
    "refresh-in-body": f"<body>{THAI}<META HTTP-EQUIV=Refresh CONTENT=5;URL=main.php>",
    "refresh-semicolon-in-url": refresh("0;url=main.php?a=1;b=2"),
    # Markup: HTML, "parsing", and the URL standard.
    "noscript-unclosed-iframe": f'<noscript><iframe src="/ns.html"/></noscript>{LINK}',
    "noscript-refresh-abroad": f"<noscript>{refresh('0;url=http://abroad.test/')}</noscript>{THAI}{LINK}",
    "xhtml-empty-script": xhtml('<script src="a.js"/>', LINK),
    "xhtml-empty-title-and-textarea": xhtml("<title/>", f"<textarea/>{LINK}"),
    "xhtml-cdata-script": xhtml("<script><![CDATA[ if (1 < 2) location.href = 'main.php'; ]]></script>", ""),
    "base-legacy-query": html_response(
        '<base href="/list?q=ข่าว"><a href="#top">go</a>', charset="windows-874"
    ),
    "base-first-with-href": '<base target=_self><base href="/a/"><base href="/b/"><a href="next">go</a>',
    "base-after-link": '<a href="next">go</a><base href="/a/">',
    "base-in-template": '<template><base href="/a/"></template><a href="next">go</a>',
    "href-final-dot": '<a href="/wiki/อบต.">go</a>',
    "href-spaces-and-breaks": '<a href=" \n/ne\txt\n.html ">go</a>',
    "href-backslashes": r'<a href="\news\..\a\1.html">go</a>',
    "href-scheme-only": '<a href="http:next.html">go</a>',
    "href-entity-lookalikes": '<a href="/p?a=1&copy=2&reg_id=3">go</a>',
    "href-twice": '<a href="/next" href="/unused">go</a>',
    "href-outside-charset": html_response('<a href="/s?q=&#20013;">go</a>', charset="windows-874"),
    "image-map": '<img usemap=#m><map name=m><area shape=default href="main.php"></map>',
    "frameset": '<frameset cols="20%,*"><frame src="menu.html"><frame src="main.html"></frameset>',
    "iframe": '<iframe src="main.html"></iframe>',
    "object-page": '<object data="main.html" type="text/html"></object>',
    "embed-page": '<embed src="main.html" type="text/html">',
    "svg-link": '<svg><a xlink:href="/next"><text y=20>go</text></a></svg>',
    "after-the-end": f"<html><body></body></html>{LINK}",
    "comment-odd-ends": f"<!--><!-- a --!>{LINK}<!-- b -->",
    "utf-16": html_response(LINK.encode("utf-16"), charset=None),
    "bom-beats-header": html_response(b"\xef\xbb\xbf" + '<a href="/ข่าว">go</a>'.encode(), charset="tis-620"),
    "meta-says-utf-16": html_response('<meta charset="utf-16"><a href="/ข่าว">go</a>'.encode(), charset=None),
    "lower-case-escapes": lower_case_escapes,
    "links-on-a-404": html_response(LINK, status=404),
    # Gates and sessions.
    "gate-intro-page": {
        "/": gate(Response(status=302, headers={"Location": "/intro.php"})),
        "/intro.php": html_response('<a href="/">enter</a>', headers={"Set-Cookie": "seen=1"}),
    },
    "gate-redirects-back": {
        "/": gate(Response(status=302, headers={"Location": "/set.php"})),
        "/set.php": Response(status=302, headers={"Location": "/", "Set-Cookie": "seen=1"}),
    },
    "gate-redirects-to-itself": {"/": gate(Response(b"", 307, {"Location": "/", "Set-Cookie": "seen=1"}))},
    "gate-refreshes-itself": {"/": gate(html_response(refresh("0"), headers={"Set-Cookie": "seen=1"}))},
    "gate-links-to-itself": {
        "/": gate(html_response('<a href="/">enter</a>', headers={"Set-Cookie": "seen=1"}))
    },
    "gate-script-cookie": {"/": gate(html_response(script("document.cookie='seen=1'; location.reload()")))},
    "phpbb-session-id": with_session_ids("./{page}?f=2&amp;sid={id}"),
    "java-session-id": with_session_ids("/{page};jsessionid={id}"),
    # What content management systems emit.
    "joomla-print-button": '<a href="/news/1" '
    "onclick=\"window.open(this.href,'win2','status=no'); return false;\">"
    "print</a>",
    "joomla-language-menu": menu("document.location.replace(this.value);", "/th/", "/en/"),
    "joomla-redirect": script("document.location.href='/index.php?option=com_content&view=featured';\n"),
    "wordpress-archive-menu": menu(
        "document.location.href=this.options[this.selectedIndex].value;", "/2026/01/"
    ),
    "wordpress-archive-listener": '<select id="archives-dropdown-2">'
    '<option value="">-<option value="/2026/01/">'
    "January</select>"
    + script(
        '(function() { var dropdown = document.getElementById( "archives-dropdown-2" );\n'
        "function onSelectChange() { if ( dropdown.options[ dropdown.selectedIndex ].value !== '' ) {\n"
        "document.location.href = this.options[ this.selectedIndex ].value; } }\n"
        "dropdown.onchange = onSelectChange; })();"
    ),
    "aspnet-post-back": POST_BACK + "<a href=\"javascript:__doPostBack('ctl00$lnkEnter','')\">go</a></form>",
    "aspnet-button-in-form": POST_BACK
    + '<input type="submit" value="go" onclick="window.location=&#39;Home.aspx&#39;;return false;"></form>',
    "sharepoint-navigate": with_script_file(
        '<script src="site.js"></script>'
        "<a href=\"javascript:STSNavigate('\\u002fPages\\u002fHome.aspx')\">go</a>",
        "function STSNavigate(url) { window.location = url }",
    ),
    "sharepoint-noscript": f"<noscript>{refresh('0;url=/_layouts/15/error.aspx')}</noscript>{THAI}{LINK}",
    "phpbb-jump-box": '<form method="get" action="./viewforum.php">'
    '<select name="f" onchange="this.form.submit()">'
    '<option value="-1">-<option value="2">News</select></form>',
}

GUARDS = {
    "button-open-bare": button("open('main.php', '_self')"),  # In a handler, that is document.open.
    "strings-that-look-like-paths": script('var type = "text/html", api = "/api/v1/", file = "main.php";'),
    "address-from-input": script('function search(q) { location = "/s?q=" + q }'),
    "address-from-input-on-next-line": script('function search(q) { location = "/s?q="\n  + q }'),
    "address-from-input-after-comment": script('function search(q) { location = "/s?q=" /* words */ + q }'),
    "address-with-placeholder": script("function show(id) { location.href = `/item/${id}` }"),
    "address-with-method": script("function show(id) { location.href = '/item/ID'.replace('ID', id) }"),
    "constant-that-grows": script("function s(q) { var url = '/s?q='; url += q; location.href = url }"),
    "comparison": script('if (location.href == "main.php" || location === "a.php") document.title = 1'),
    "line-comment": script('// location.href = "old.php";\n'),
    "line-comment-after-code": script('var a = 1; // location.href = "old.php";\n'),
    "block-comment": script('/* moved:\nlocation.href = "old.php";\n*/'),
    "variable-named-location": script('function where() { var location = "Bangkok"; return location }'),
    "property-named-location": script('var job = {}; job.location = "Bangkok/Thailand";'),
    "name-ending-in-location": script(
        'var geolocation = "map.php", my_location = "a.php", $location = "b.php"'
    ),
    "location-hash": script('location.hash = "section/1"'),
    "request-open": script('function load(xhr) { xhr.open("GET", "data.php"); document.open("text/html") }'),
    "text-replace": script('var s = location.href.replace("index.php", "main.php")'),
    "json-data": """<script type="application/ld+json">{"a": "location.href='main.php'"}</script>""",
    "template-script": """<script type="text/template"><a onclick="location='{{url}}'">go</a></script>""",
    "script-with-src-and-text": '<script src="a.js">location.href = "main.php"</script>',
    "code-sample": "<pre>location.href = 'main.php'</pre><textarea><a href=/next>a</a></textarea>",
    "link-in-comment": f"<!-- {LINK} {refresh('0;url=main.php')} -->",
    "link-in-template": f"<template>{LINK}</template>",
    "link-in-iframe-text": f"<iframe>{LINK}</iframe>",
    "link-after-unclosed-script": f'<script src="a.js"/>{LINK}',
    "iframe-srcdoc-wins": '<iframe srcdoc="hello" src="unused.html"></iframe>',
    "refresh-without-time": refresh("url=main.php"),
    "refresh-negative": refresh("-1;url=main.php"),
    "refresh-by-name": '<meta name="refresh" content="0;url=main.php">',
    "data-of-a-widget": '<li data-href="feed.php"></li>' + script("var here = location.href"),
    "code-in-a-regex": script("var pattern = /; location='old.php';/"),
    "menu-without-navigation": menu("document.title=this.value", "a.html", "1/2569"),
    "menu-of-styles": script("function setStyle(s) { document.title = s.value }")
    + menu("setStyle(this)", "red.css"),
    "handler-shows-image": script("function show(file) { document.title = file }") + button("show('a.html')"),
    "form-needs-typing": '<form action="search.php"><input name=q required><button>go</button></form>',
    "form-without-submit": '<form action="main.php"><button type=button>a</button>'
    "<button type=reset>b</button>",
    "form-disabled-button": '<form action="main.php"><button disabled>go</button></form>',
    "form-in-dialog": '<form action="main.php" method="dialog"><button>close</button></form>',
    "wordpress-head": '<link rel="https://api.w.org/" href="/wp-json/">'
    '<link rel=EditURI href="/xmlrpc.php?rsd">'
    + script(r'var ajax = {"url": "\/wp-admin\/admin-ajax.php", "location": "\/wp-content\/"};'),
    "joomla-cloaked-address": script("var prefix = 'ma' + 'il' + 'to', path = 'hr' + 'ef' + '=';"),
    "sharepoint-context": script(
        r'var _spPageContextInfo = {layoutsUrl: "_layouts\u002f15", webUrl: "\u002f"};'
    ),
}
