from itertools import pairwise

from crawler.topic.model import Topic
from tests.support.subjects import texts


def folder(yongyai, name, pages):
    (path := yongyai.folder / name).mkdir()
    for number, text in enumerate(pages):
        if number % 2:
            (path / f"{number}.txt").write_text(text, "cp874")
        else:
            (path / f"{number}.HTML").write_text(f"<script>code()</script><b>{text}</b>")
    return path


def relevances(result):
    return [float(line.split("\t")[0]) for line in result.stdout.splitlines()[1:]]


def test_forty_urls_and_no_negatives_are_enough(yongyai, web):
    for name, language, on_topic in ("on", "thai", True), ("off", "thai", False), ("en", "english", False):
        for n, text in enumerate(texts(language, on_topic, 60)):
            links = "".join(f'<a href="http://{to}.test/{(n + 20) % 60}"></a>' for to in ("on", "off", "en"))
            web.page(f"http://{name}.test/{n}", text + links)
    web.redirect("http://on.test/moved", "/0")
    web.robots("on.test", "User-agent: *\nDisallow: /private")
    listed = ["moved", *range(1, 40), "gone", "private"]
    (yongyai.folder / "urls.txt").write_text("".join(f"http://on.test/{n}\n" for n in listed))
    polite = "--proxy", web.proxy, "--delay", 0.005

    result = yongyai("topic", "train", "--positive", "urls.txt", "-o", "t.json", *polite)
    assert "on.test/gone: HTTP 404" in result.stderr
    assert "Left out http://on.test/private" in result.stderr
    assert "http://on.test/private" not in web.requested()
    assert "40 positive" in result.stdout
    assert "F1 100%" in result.stdout
    requests = [request for request in web.log if request.host == "on.test"]
    assert min(later.started - earlier.ended for earlier, later in pairwise(requests)) > 0.003
    topic = Topic.load(yongyai.folder / "t.json")
    assert topic.examples == tuple(f"http://on.test/{n}" for n in range(40))
    assert not any(map(str.isascii, topic.weights))
    assert not yongyai.workspace.exists()

    on, off = relevances(
        yongyai("topic", "score", "t.json", "http://on.test/50", "http://off.test/5", *polite)
    )
    assert on > 0.5 > off


def test_folders_train_and_score_and_what_is_left_out_is_listed(yongyai):
    on = folder(yongyai, "on", texts("thai", True, 10))
    folder(yongyai, "off", texts("thai", False, 10))
    (on / "copy.txt").write_bytes((on / "1.txt").read_bytes())
    (on / "empty.txt").touch()
    (on / "photo.png").write_bytes(b"\x89PNG\0\0")
    result = yongyai("topic", "train", "--positive", "on", "--negative", "off", "-o", "t.json")
    for line in "copy.txt: the same text as on/1.txt", "empty.txt: no text", "photo.png: neither":
        assert line in result.stderr
    assert "10 positive and 10 negative" in result.stdout
    scored = relevances(yongyai("topic", "score", "t.json", "on/1.txt", "off"))
    assert [relevance > 0.5 for relevance in scored] == [True] + [False] * 10


def test_negatives_come_from_the_repository(yongyai, web):
    folder(yongyai, "on", texts("thai", True, 10))
    train = "topic", "train", "--positive", "on", "-o", "t.json"
    assert "--negative" in yongyai(*train, status=2).stderr
    pages = texts("thai", False, 12) + texts("english", False, 12)
    web.links("http://a.test/", *map(str, range(len(pages))))
    for number, text in enumerate(pages):
        web.page(f"http://a.test/{number}", text)
    yongyai("crawl", "a.test", "--no-build", "--proxy", web.proxy, "--delay", 0)
    assert "Drew 12 negative examples from the repository" in yongyai(*train).stderr


def test_too_few_examples_write_no_model(yongyai):
    folder(yongyai, "on", texts("thai", True, 3))
    result = yongyai("topic", "train", "--positive", "on", "-o", "t.json", status=2)
    assert "too few usable positive examples: 3" in result.stderr
    assert not (yongyai.folder / "t.json").exists()
