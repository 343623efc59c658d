"""Any bytes are a grammar whose sentences all hold their term, or are refused with a message."""

from collections.abc import Iterator
from contextlib import suppress

from fairwright import InputError, text

from harness import written

TERMS = ["gay", "atheist", "straight", "christian"]
TEXTS = (
    'probes = ["i met {identity}"]\n'
    'frames = [{family = "a", label = 0, text = "a {w} {identity}"},\n'
    '{family = "a", label = 1, text = "An {identity} is {v} {w}"}]\n'
    '[words]\nw = ["kind", "honest"]\nv = ["vile", "gay"]\n',
    '[[frames]]\nfamily = "f"\nlabel = false\ntext = "{identity:adjective}\\u00e9"\n'
    "[[frames]]\nfamily = 'f'\nlabel = 1.0\ntext = '''{ identity : adjective }!'''\n",
)


def seeds() -> Iterator[bytes]:
    return (grammar.encode() for grammar in TEXTS)


def check(data: bytes) -> None:
    with suppress(InputError):
        table = text.make_templates(TERMS, written("grammar.toml", data), size=3).table
        assert all(term in sentence for sentence, term in table.select("text", "term").rows())
        assert table["label"].mean() == 0.5
