"""A snapshot's nodes as the documents of a tantivy index.

key      a digest of all the rest, so that a document which has not changed is kept from build to build
words    those of the title, the anchors, the host's name and the main text, with their positions
letters  the title and the anchors again, as the three letters from each place on
thai     the runs of three Thai letters in the main text, without their positions
site     the host, for `within`, and FRONT for a front page
weight   what the links say of the page, in coarse steps that seldom change
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import tantivy
from xxhash import xxh3_64_intdigest

from crawler.common.urls import readable_name
from graphbuild.search.asked import thai_grams
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array, look_up, map_column
from graphbuild.text.spelling import folded
from graphbuild.text.store import Texts
from graphbuild.text.words import spaced

FRONT = "/"
NO_KEY = 0  # That of a page which asks not to be listed.
GRAM = 3

_TITLE_WEIGHT = 3  # A word of the title counts as so many of the text.
_FETCHED_WEIGHT = 2.0  # BM25 favours short documents, and a page that is known only by its anchors is one.
_RANK_WEIGHT = 0.04  # For each doubling of PageRank.
_ROOT = re.compile(r"[^/]*//[^/]*/")

Names = dict[int, str]  # What the table of entities calls a front page, by its id.


class _Document(msgspec.Struct, gc=False):
    key: int
    words: list[str]
    letters: str
    thai: str
    site: list[str]
    weight: float


class _Columns(NamedTuple):
    rows: Array  # Of `captures`, or -1.
    weights: Array
    is_seed: Array
    starts_host: Array


def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("key", indexed=True, fast=True)
    builder.add_text_field("words", tokenizer_name="whitespace")
    builder.add_text_field("letters", tokenizer_name="whitespace")
    builder.add_text_field("thai", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("site", tokenizer_name="raw", index_option="basic")
    builder.add_float_field("weight", fast=True)
    return builder.build()


def grams(text: str) -> list[str]:
    """Of text without spaces. The last ones are shorter, so that no phrase of them runs on into the next.

    >>> grams("news")
    ['new', 'ews', 'ws', 's']
    """
    return [text[start : start + GRAM] for start in range(len(text))]


def rank_weights(graph: Graph, ids: Array, *, in_steps: bool) -> Array:
    """How much PageRank adds to a page's score. In steps, it is never more than without."""
    of_the_mean = graph.scores[ids] * graph.num_nodes
    doublings = np.floor(np.log2(np.maximum(of_the_mean, 1))) if in_steps else np.log2(1 + of_the_mean)
    weights: Array = 1 + _RANK_WEIGHT * doublings
    return weights


def names_of_front_pages(graph: Graph) -> Names:
    entities = graph.entities.listed if "entity" in graph.manifest.levels else []
    pages = ((graph.find(prefix.url), entity.name) for entity in entities for prefix in entity.prefixes)
    return {id: name for id, name in pages if id is not None}


def keys(snapshot: Path, has_text: bool, _index: int, task: tuple[range, Names]) -> Array:
    """Of a range of nodes, from their bytes as they lie in the snapshot."""
    graph, (nodes, names) = Graph(snapshot), task
    assert graph.facts is not None
    ids = np.arange(nodes.start, nodes.stop)
    columns = _columns(graph, ids)
    is_captured = columns.rows >= 0
    rows = columns.rows[is_captured]
    digests, titles = np.zeros(len(ids), np.int64), np.zeros((len(ids), 2), np.int64)
    digests[is_captured] = graph.facts["digest"][rows] if has_text else 0
    titles[is_captured] = np.asarray(graph.titles.offsets)[rows[:, None] + [0, 1]]
    seeds = digests ^ columns.weights.view(np.int64) ^ columns.is_seed ^ (2 * columns.starts_host)
    urls = graph.urls.offsets[nodes.start : nodes.stop + 1].tolist()
    first_anchors = np.asarray(graph.anchors.offsets[nodes.start : nodes.stop + 1])
    anchors = np.asarray(graph.texts.offsets)[first_anchors].tolist()
    found = []
    for number, (seed, (title, title_stop)) in enumerate(zip(seeds.tolist(), titles.tolist(), strict=True)):
        pieces = (
            graph.urls.data[urls[number] : urls[number + 1]],
            graph.titles.data[title:title_stop],
            graph.texts.data[anchors[number] : anchors[number + 1]],
            names.get(nodes.start + number, "").encode(),
        )
        found.append(xxh3_64_intdigest(b"\0".join(pieces), seed) | 1)
    result = np.array(found, np.uint64)
    result[np.flatnonzero(is_captured)[graph.facts["noindex"][rows]]] = NO_KEY
    return result


def write(snapshot: Path, keys_file: Path, has_text: bool, _index: int, task: tuple[Array, Names]) -> Path:
    """Write the documents of some ids as lines of JSON, into the folder of the keys and the texts."""
    (ids, names), folder, encode = task, keys_file.parent, msgspec.json.Encoder().encode
    own_keys, texts = map_column(keys_file, "<u8")[ids], Texts(folder) if has_text else None
    with (path := folder / f"{os.urandom(6).hex()}.jsonl").open("wb") as file:
        for document in _documents(Graph(snapshot), texts, ids, own_keys, names):
            file.write(encode(document) + b"\n")
    return path


def _documents(
    graph: Graph, texts: Texts | None, ids: Array, keys: Array, names: Names
) -> Iterator[_Document]:
    columns, hosts = _columns(graph, ids), graph.hosts.of_pages(ids)
    stored_weights = 2**columns.weights - 2  # tantivy multiplies by log2(2 + weight).
    listed = (ids, keys, hosts, columns.rows, stored_weights, columns.is_seed, columns.starts_host)
    starts = graph.anchors.offsets
    for id, key, host_id, row, weight, is_seed, starts_host in zip(
        *(each.tolist() for each in listed), strict=True
    ):
        host = graph.hosts.urls[host_id]
        title = _prepared(graph.titles[row] if row >= 0 else "")
        others = [_prepared(graph.texts[anchor]) for anchor in range(starts[id], starts[id + 1])]
        if id in names:
            others.append(_prepared(names[id]))
        host_words, host_letters = _of_host(host)
        words = [title[0]] * _TITLE_WEIGHT + [each[0] for each in others] + [host_words]
        text = ""
        if texts and row >= 0 and (stored := texts.read(row)):
            text = folded(stored.text)
            words += [spaced(text), spaced(folded(stored.site_names))]
        letters = [*title[1], *(run for each in others for run in each[1]), *(host_letters * starts_host)]
        is_front = is_seed or id in names or _ROOT.fullmatch(graph.urls[id])
        site = [host, FRONT] if is_front else [host]
        yield _Document(
            key, words, " ".join(dict.fromkeys(letters)), " ".join(thai_grams(text)), site, weight
        )


@lru_cache(maxsize=1 << 13)  # A site's anchors repeat.
def _prepared(name: str) -> tuple[str, list[str]]:
    """Its words, and the grams of each of its pieces."""
    name = folded(name)
    return spaced(name), list(map(_joined_grams, name.split()))


@lru_cache(maxsize=1 << 13)
def _joined_grams(piece: str) -> str:
    return " ".join(grams(piece))


@lru_cache(maxsize=16)
def _of_host(host: str) -> tuple[str, list[str]]:
    return _prepared(readable_name(host))


def _columns(graph: Graph, ids: Array) -> _Columns:
    is_captured, found = look_up(np.asarray(graph.captured), ids.astype(np.uint32))
    rows, is_fetched, is_seed = np.full(len(ids), -1), np.zeros(len(ids), bool), np.zeros(len(ids), bool)
    rows[is_captured] = found
    is_fetched[is_captured], is_seed[is_captured] = (
        graph.captures["fetched"][found],
        graph.captures["seed"][found],
    )
    weights = rank_weights(graph, ids, in_steps=True) * np.where(is_fetched, _FETCHED_WEIGHT, 1)
    starts_host = (ids == 0) | (graph.hosts.of_pages(ids) != graph.hosts.of_pages(np.maximum(ids, 1) - 1))
    return _Columns(rows, weights, is_seed, starts_host)
