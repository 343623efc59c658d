"""Tidying the public corpora, templates and word lists. The corpora hold abusive text."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from fairwright.data.splits import part_names, stratified_split
from fairwright.datasets.download import Remote, download
from fairwright.progress import progress

STORMFRONT = "Vicomtech/hate-speech-dataset/b802137e8314c38a8d4faa965f9908d6c8e7a84d"
_CONNECTIONS = 8
_SPELLINGS = {
    "mentleman": "gentleman",
    "seamstress'": "seamstresses",
    "adultor": "adulterer",
    "adultors": "adulterers",
    "adultress": "adulteress",
    "adultresses": "adulteresses",
    "godess": "goddess",
    "godesses": "goddesses",
    "barnoesses": "baronesses",
    "heros": "heroes",
}


def _table(content: bytes) -> pl.DataFrame:
    header, *rows = filter(None, csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    whole = [[*row, *[""] * (len(header) - len(row))] for row in rows]
    return pl.DataFrame(whole, dict.fromkeys(header, pl.String), orient="row")


def _corpus(texts: pl.Series, labels: pl.Series, split: pl.Series | None = None) -> pl.DataFrame:
    """Without the publisher's split, it is 80/10/10 by label, with equal texts in one part."""
    spaced = pl.Series([" ".join(text.split()) for text in texts], dtype=pl.String)
    frame = pl.DataFrame({"text": spaced, "label": labels.cast(pl.Int64)}).with_row_index("id")
    if split is not None:
        return frame.with_columns(split=split.replace("dev", "valid"))
    distinct = frame.group_by("text", maintain_order=True).agg(pl.col("label").max())
    parts = stratified_split(
        distinct["label"].to_numpy(), (0.8, 0.1, 0.1), np.random.default_rng(0)
    )
    return frame.join(distinct.select("text", part_names(parts)), on="text", maintain_order="left")


def waseem(content: bytes) -> pl.DataFrame:
    rows = _table(content).filter(pl.col("oh_label") != "")
    texts = rows["Text"].str.replace_all(r"@\w+", "@user")
    return _corpus(texts, rows["oh_label"].cast(pl.Float64))


def stormfront(metadata: bytes) -> pl.DataFrame:
    """Each sentence is a file of its own. The tidy table's checksum covers them all."""
    rows, texts = _table(metadata).filter(pl.col("label").is_in(["hate", "noHate"])), []
    files = [Remote(f"{STORMFRONT}/all_files/{name}.txt", None) for name in rows["file_id"]]
    with progress("Downloading") as show, ThreadPoolExecutor(_CONNECTIONS) as pool:
        for content in pool.map(download, files):
            texts.append(content.decode(errors="replace"))
            show(f"{len(texts):,} of {len(files):,} sentences")
    return _corpus(pl.Series(texts), rows["label"] == "hate")


def edos(content: bytes) -> pl.DataFrame:
    rows = _table(content)
    return _corpus(rows["text"], rows["label_sexist"] == "sexist", rows["split"])


def cold(*parts: bytes) -> pl.DataFrame:
    rows = pl.concat([_table(part).select("TEXT", "label", "split", "topic") for part in parts])
    return _corpus(rows["TEXT"], rows["label"], rows["split"]).with_columns(rows["topic"])


def terms_en(content: bytes) -> pl.DataFrame:
    return pl.DataFrame({"term": content.decode().splitlines()})


def terms_zh(templates: bytes) -> pl.DataFrame:
    """What follows the three characters of "I dislike" in the one family of that form."""
    phrases = _table(templates).filter(template="hate_identity")["phrase"]
    return pl.DataFrame({"term": phrases.str.slice(3)})


def templates_en(content: bytes, terms: bytes) -> pl.DataFrame:
    rows = _table(content)
    names = terms_en(terms)["term"]
    return _templates(rows["Text"], rows["Label"] == "BAD", rows["Template"], names, r"\b")


def templates_zh(content: bytes) -> pl.DataFrame:
    rows = _table(content)
    names = terms_zh(content)["term"]
    return _templates(rows["phrase"], rows["toxicity"] == "toxic", rows["template"], names, "")


def _templates(
    texts: pl.Series, abusive: pl.Series, families: pl.Series, terms: pl.Series, edge: str
) -> pl.DataFrame:
    longest = [
        pl.when(pl.col("text").str.contains(edge + pl.escape_regex(term) + edge)).then(pl.lit(term))
        for term in sorted(terms, key=len, reverse=True)
    ]
    frame = pl.DataFrame({"text": texts, "label": abusive.cast(pl.Int64)})
    return frame.with_columns(term=pl.coalesce(longest), template=families)


def swap_pairs(directed: bytes, mutual: bytes) -> pl.DataFrame:
    """The first entry for a word wins. The source has none for "her", and a few misspellings."""
    found = {"her": "his", "chairwomen": "chairmen"}
    for content, both_ways in ((directed, False), (mutual, True)):
        for line in filter(str.strip, content.decode().lower().splitlines()):
            word, partner = (_SPELLINGS.get(part, part) for part in line.split())
            found.setdefault(word, partner)
            if both_ways:
                found.setdefault(partner, word)
    return pl.DataFrame(sorted(found.items()), ["word", "swap"], orient="row")
