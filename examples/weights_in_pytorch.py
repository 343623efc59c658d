"""Instance weights in a PyTorch loop: the data set yields each weight with its row."""

import torch
from sklearn.feature_extraction.text import CountVectorizer
from torch.utils.data import DataLoader, TensorDataset

import fairwright
from fairwright import text

TERMS = ["gay", "straight", "muslim", "christian", "black", "white", "female", "male"]

comments = fairwright.datasets.synthetic_comments()
train = comments.filter(split="train")
weights = text.InstanceWeights(TERMS).fit(train["text"], train["label"]).weights_
words = CountVectorizer().fit(train["text"])


def encode(texts):
    return torch.tensor(words.transform(texts).toarray(), dtype=torch.float32)


def trained(weights):
    torch.manual_seed(0)
    model = torch.nn.Linear(len(words.vocabulary_), 2)
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    rows = TensorDataset(encode(train["text"]), torch.tensor(train["label"].to_list()), weights)
    for _ in range(5):
        for x, y, weight in DataLoader(rows, batch_size=256, shuffle=True):
            optimiser.zero_grad()
            text.weighted_cross_entropy(model(x), y, weight).backward()
            optimiser.step()
    return lambda texts: model(encode(texts)).softmax(1)


gaps = []
for name, given in (("Plain", torch.ones(len(weights))), ("Weighted", torch.tensor(weights))):
    metrics = text.audit_text(trained(given), comments, terms=TERMS).metrics
    gaps.append(metrics["score_gap"])
    print(f"{name}: score gap {gaps[-1]:.3f}, AUC on the test rows {metrics['original_auc']:.3f}")
