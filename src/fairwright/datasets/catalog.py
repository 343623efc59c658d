"""The public data sets: where each comes from, and whom it is owed to. None ships with us."""

from fairwright.datasets import tables
from fairwright.datasets.dataset import Dataset
from fairwright.datasets.download import Remote
from fairwright.datasets.graph_catalog import GRAPHS
from fairwright.datasets.text_catalog import TEXTS
from fairwright.summary import Section, Summary, Table

_REPAIR = "humancompatible/repair/3d08622a943df5f697bd0ec1b1f061ac99e1cdbf/data/adult"
_RESPONSIBLY = "DataResponsibly/Datasets/6574f35cb1a6b730755953e7fe16f37e79a9ab17"

_TABLES = (
    Dataset(
        name="adult",
        kind="tables",
        rows=48_842,
        about="US census records of 1994. Label: income (>50K). Groups: sex, race.",
        credit="Becker and Kohavi, UCI Adult, CC BY 4.0; copy in humancompatible/repair",
        sources=(
            Remote(
                f"{_REPAIR}/adult.data",
                "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
            ),
            Remote(
                f"{_REPAIR}/adult.test",
                "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
            ),
        ),
        tidy=tables.adult,
        sha256="d31bb5b79ffa4ccc4b56141ec0d46ca9e0e3d92bcb45bcd20014fe035bea0103",
    ),
    Dataset(
        name="bank_marketing",
        kind="tables",
        rows=4_119,
        about="A bank's sales calls. Label: y, which duration leaks. Groups: marital, age.",
        credit=(
            "Moro, Cortez and Rita, UCI Bank Marketing, CC BY 4.0; copy in DataResponsibly/Datasets"
        ),
        sources=(
            Remote(
                f"{_RESPONSIBLY}/bank-additional/bank-additional.csv",
                "7e59cf650004d65d1c9d6b08553bad2ee9a9ad70d594f536e3c584ee6ed5df50",
            ),
        ),
        tidy=tables.bank_marketing,
        sha256="0e8f8b6debae55c98009eb6459d12f1b23e1fb9b371e61e3e2ed55d05aeacba0",
    ),
)
_SETS = (*_TABLES, *GRAPHS, *TEXTS)
DATASETS = {dataset.name: dataset for dataset in _SETS}


def catalog() -> Summary:
    rows, texts = (
        Table(
            ["Name", "Rows", "About", "Credit"], [(s.name, s.rows, s.about, s.credit) for s in sets]
        )
        for sets in (_TABLES, TEXTS)
    )
    graphs = [(item.name, item.rows, item.edges, item.about, item.credit) for item in GRAPHS]
    return Summary(
        title="Public data sets",
        finding=["`fairwright data fetch NAME -o DIR` downloads one, checks it and tidies it."],
        sections=[
            Section(title="Tables", tables=[rows]),
            Section(title="Text", tables=[texts], text=["The corpora hold slurs and threats."]),
            Section(
                title="Graphs",
                tables=[Table(["Name", "Nodes", "Edges", "About", "Credit"], graphs)],
                text=["Where no licence is stated, do not pass the files on."],
            ),
        ],
        data={"datasets": [item.to_dict() for item in _SETS]},
    )
