"""Writes the inputs that a stored ledger's settings name, beside the example clinic's, in the current directory."""

from pathlib import Path

import numpy as np
import pandas as pd

from caseness.simulate.lds import Medicare, write_medicare

MARKED_PERSON = "sim-0000002"

settings = Path("caseness.yaml").read_text()
if "medicare" in settings:
    write_medicare(Path("medicare"), Medicare(1000, depressed_share=1))
if "more_episodes.csv" in settings:
    forms = pd.read_csv("simulated_clinic_assessments.csv").groupby("person_id").head(8)
    totals = forms.filter(like="phq9_").sum(axis=1).groupby(forms["person_id"])
    rng, change = np.random.default_rng(0), totals.first() - totals.last()
    # `support` is planted to predict the outcome, so that a baseline method selects it and stores its values.
    episodes = pd.DataFrame({"support": (50 + change + rng.normal(0, 2, len(change))).round(5)})
    episodes["support"] = episodes["support"].where(rng.random(len(change)) > 0.1)
    episodes["language"] = rng.choice(["English", "Welsh"], len(change))
    episodes.loc[MARKED_PERSON] = [91.23457, "Marked language"]
    episodes.to_csv("more_episodes.csv")
    date = forms["date"][forms["person_id"] == MARKED_PERSON].iloc[0]
    Path(f"interactions_{MARKED_PERSON}.csv").write_text(
        f"person_id,date,action,section,topic\n{MARKED_PERSON},{date},view,content,Marked topic\n"
    )
