"""Identity-term bias in text classifiers: its audit, and its repair by weights."""
