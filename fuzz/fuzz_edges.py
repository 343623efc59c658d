"""Any bytes are read as a list of edges between known nodes, or refused with a message."""

from collections.abc import Iterator
from contextlib import suppress

from fairwright import InputError
from fairwright.graph import read_graph

from harness import Choices, written

NODES = [{"id": ids, "group": list("abab")} for ids in ([0, 1, 2, 3], ["a", "b", "#c", "1"])]
TEXTS = (
    "source,target,weight\n0,1,0.5\n2,3,1\n",
    "# comment\n% another\n0 1 {'weight': 2}\n1\t2 {}\n",
    "0.000e+00 1.000e+00\n2.0 3.0\n",
    'from;to\r\n"a";b\r\n#c;1\r\n',
    '{"src":0,"dst":1}\n{"src":"a","dst":"b"}\n',
    ",u,v\n0,1,2\n1,2,3\n",
)


def seeds() -> Iterator[bytes]:
    return (bytes([number]) + text.encode() for text in TEXTS for number in range(2))


def check(data: bytes) -> None:
    choices = Choices(data)
    nodes = choices.pick(NODES)
    with suppress(InputError):
        edges = read_graph(nodes, written("edges.txt", choices.rest), group="group").edges
        assert ((edges >= 0) & (edges < 4)).all()
