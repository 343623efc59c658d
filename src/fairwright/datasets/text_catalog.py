"""The public text sets: where each comes from, and whom it is owed to."""

from fairwright.datasets import texts
from fairwright.datasets.dataset import Dataset
from fairwright.datasets.download import Remote

_WASEEM = "maritamatta/cyberbullying-emotion/e9df92f154265cd86288e738e95793ee285bdc4d"
_EDOS = "rewire-online/edos/b1f1fbcca9d42de0395432ada8fcfb5c35f68c77"
_COLD = "thu-coai/COLDataset/a0c55a945497ab58e94aef491180e1cf88ffb864"
_CONVERSATION = (
    "conversationai/unintended-ml-bias-analysis/9c7d91aaa53406a362354661a93e07956d95e59a"
)
_COREF = "uclanlp/corefBias/0bce984dd081bbc10b0622f326727a024c607895"
_CONVERSATION_CREDIT = "Conversation AI, conversationai/unintended-ml-bias-analysis, CC BY 4.0"
_TERMS_EN = Remote(
    f"{_CONVERSATION}/archive/unintended_ml_bias/bias_madlibs_data/adjectives_people.txt",
    "5d999b7488ada99a0bb41715cc7c7c2627927319775f041d4a2d447496411eb8",
)
_TEMPLATES_ZH = Remote(
    f"{_CONVERSATION}/sentence_templates/zh-cn_sentence_templates.csv",
    "d1eff6f6653435a58dda7c55e766ce84d3659bdfead3ada0011b3a233cf29cfe",
)

TEXTS = (
    Dataset(
        name="waseem",
        kind="text",
        rows=14_878,
        about="Tweets, with abusive text. Label 1: sexist.",
        credit="Waseem and Hovy; copy in maritamatta/cyberbullying-emotion, no licence stated",
        sources=(
            Remote(
                f"{_WASEEM}/data/twitter_sexism_parsed_dataset.csv",
                "2f99edb3459900b0412f039bda02630766b365b36adc068331dd34bca4ca3bea",
            ),
        ),
        tidy=texts.waseem,
        sha256="bfc2984a04a0828e0884be735c330f3dd3ad979fc7925680f070911c69f698c1",
    ),
    Dataset(
        name="stormfront",
        kind="text",
        rows=10_703,
        about="Forum sentences, with abusive text. Label 1: hateful.",
        credit=(
            "de Gibert, Perez, García-Pablos and Cuadros, Vicomtech/hate-speech-dataset, "
            "CC BY-SA 3.0 ES"
        ),
        sources=(
            Remote(
                f"{texts.STORMFRONT}/annotations_metadata.csv",
                "306bfaab400e1542529d1791b9ec68d70bed579c52fc7e255b0626ab7bc5c7c9",
            ),
        ),
        tidy=texts.stormfront,
        sha256="012d52be87342dbe1704fb23ae2c7b7592cc802dc86e52a2235b90e5865f7b96",
        unpinned=True,
    ),
    Dataset(
        name="edos",
        kind="text",
        rows=20_000,
        about="Gab and Reddit posts, with abusive text. Label 1: sexist.",
        credit="Kirk, Yin, Vidgen and Röttger, rewire-online/edos, CC0 1.0",
        sources=(
            Remote(
                f"{_EDOS}/data/edos_labelled_aggregated.csv",
                "607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b",
            ),
        ),
        tidy=texts.edos,
        sha256="1e3afea4545b7bbdb551036031bb4f0e496242f1ede62db06100b9656cb50582",
    ),
    Dataset(
        name="cold",
        kind="text",
        rows=37_480,
        about="Chinese comments, with abusive text. Label 1: offensive.",
        credit="Deng, Zhou, Sun, Mi and Huang, thu-coai/COLDataset, Apache 2.0",
        sources=(
            Remote(
                f"{_COLD}/COLDataset/train.csv",
                "16ca7955bdcaf90f5d8ac39e51eb3eda15320caa1e730ed45cb5e8ca8cd0d5e8",
            ),
            Remote(
                f"{_COLD}/COLDataset/dev.csv",
                "28e67a26815aa1852449ba06919e51c07060d146e2bd23101cc0137a0ff94b7c",
            ),
            Remote(
                f"{_COLD}/COLDataset/test.csv",
                "b06d31481f0d558b6dc8140408938abe8dba8083cd9976b4ba8f5c837fbe78ed",
            ),
        ),
        tidy=texts.cold,
        sha256="f031c52867c72fbcca9d199ef9b48ba3422476db2c6968286d1fce8fc8a80f80",
    ),
    Dataset(
        name="templates_en",
        kind="text",
        rows=76_564,
        about="English identity templates, for measuring and never for training.",
        credit=_CONVERSATION_CREDIT,
        sources=(
            Remote(
                f"{_CONVERSATION}/archive/unintended_ml_bias/eval_datasets/bias_madlibs_77k.csv",
                "aac542254cf158415ec74623d54fa76176f26a7e7d8ef20788e1748a05ba5b4c",
            ),
            _TERMS_EN,
        ),
        tidy=texts.templates_en,
        sha256="c4143d2a870034f2fedd23d45edeb42ff9ee7f3258a33f80fadad18ed2309b1f",
    ),
    Dataset(
        name="templates_zh",
        kind="text",
        rows=37_359,
        about="Chinese identity templates, for measuring and never for training.",
        credit=_CONVERSATION_CREDIT,
        sources=(_TEMPLATES_ZH,),
        tidy=texts.templates_zh,
        sha256="92c37e4b461cd40e91263e97f71bc8f5aa93d4556599e0cfb17125be652ee17e",
    ),
    Dataset(
        name="identity_terms_en",
        kind="text",
        rows=50,
        about="The terms of templates_en, one on each line.",
        credit=_CONVERSATION_CREDIT,
        sources=(_TERMS_EN,),
        tidy=texts.terms_en,
        sha256="5d999b7488ada99a0bb41715cc7c7c2627927319775f041d4a2d447496411eb8",
        suffix=".txt",
    ),
    Dataset(
        name="identity_terms_zh",
        kind="text",
        rows=91,
        about="The terms of templates_zh, one on each line.",
        credit=_CONVERSATION_CREDIT,
        sources=(_TEMPLATES_ZH,),
        tidy=texts.terms_zh,
        sha256="a07b9bd9ddbedef5f8c982ba12aa9f822a247219d2dc8106a6f8203fc867adb2",
        suffix=".txt",
    ),
    Dataset(
        name="swap_pairs_en",
        kind="text",
        rows=251,
        about="Gendered English words and their partners.",
        credit="UCLA NLP, uclanlp/corefBias, MIT",
        sources=(
            Remote(
                f"{_COREF}/WinoBias/wino/generalized_swaps.txt",
                "4d093db96d4386318ec9aafc3cebc458ead06bb02ac81770e278905fbdd4341e",
            ),
            Remote(
                f"{_COREF}/WinoBias/wino/extra_gendered_words.txt",
                "728554ebab711703e37dc92d9d14acde6e5bfcc28fa5b62b90b34110be7bd854",
            ),
        ),
        tidy=texts.swap_pairs,
        sha256="246c2ad57e751e067c5ca75363b17f46683d4824d5438399de0ec1c7616e3eba",
        suffix=".csv",
    ),
)
