"""Fine-tune a Hugging Face model with instance weights, and audit it."""

from transformers import AutoModelForSequenceClassification, AutoTokenizer, TrainingArguments

import fairwright
from fairwright import text

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TERMS = ["gay", "straight", "muslim", "christian", "black", "white", "female", "male"]


def fine_tune(folder, rows=4_000, steps=200):
    comments = fairwright.datasets.synthetic_comments(rows)
    # Validation rows get their weights from the estimate on the training rows.
    weighted = text.weigh_table(comments, text="text", label="label", terms=TERMS).table
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def part(name):
        own = weighted.filter(split=name).select("text", "label", "weight").to_dicts()
        return [{**tokenizer(row["text"], truncation=True), **row} for row in own]

    trainer = text.WeightedTrainer(
        AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=2),
        TrainingArguments(
            folder,
            max_steps=steps,
            per_device_train_batch_size=16,
            save_strategy="no",
            report_to=[],
        ),
        train_dataset=part("train"),
        eval_dataset=part("valid"),
        processing_class=tokenizer,
    )
    trainer.train()
    trainer.save_model(folder)
    return trainer


if __name__ == "__main__":
    fine_tune("weighted-model")
    print(text.audit_text("weighted-model", terms=TERMS))
