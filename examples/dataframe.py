"""From a DataFrame to scores: trains a click model on generated data, and serves it.

python dataframe.py [RANKS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import shardbag


def generate_clicks(rows: int) -> pd.DataFrame:
    """Each user favours one genre, some items are better than others, and high prices deter."""
    random = np.random.default_rng(0)
    genres = np.array(["comedy", "crime", "drama", "nature", "sport"])
    favourite_of_user = random.integers(len(genres), size=200)
    genre_of_item = random.integers(len(genres), size=300)
    appeal_of_item = random.normal(size=300)

    users = random.integers(200, size=rows)
    items = random.integers(300, size=rows)
    prices = random.lognormal(2, 0.6, size=rows).round(2)
    is_favourite = favourite_of_user[users] == genre_of_item[items]
    logits = 2 * is_favourite + appeal_of_item[items] - np.log(prices) + 1
    return pd.DataFrame(
        {
            "user": [f"user{user}" for user in users],
            "item": [f"item{item}" for item in items],
            "genre": genres[genre_of_item[items]],
            "price": prices,
            "clicked": random.random(rows) < 1 / (1 + np.exp(-logits)),
        }
    )


clicks = generate_clicks(30_000)
past, new = clicks[:-5], clicks[-5:].drop(columns="clicked")
ranks = int(sys.argv[1]) if len(sys.argv) > 1 else None

with tempfile.TemporaryDirectory() as folder:
    job = shardbag.suggest(past, label="clicked")
    run = shardbag.train(job, data=past, out=Path(folder, "run"), ranks=ranks)
    print(f"AUC on held-out rows: {run.summary['eval']['auc']:.4f}")

    model = run.export(Path(folder, "model.safetensors"))
    print(new.assign(from_run=run.predict(new), from_export=shardbag.Scorer(model).score(new)))
