"""Pig valence with each lab left out in turn: `python -m benchmarks.labs`. It updates the model's card."""

from statistics import mean

from benchmarks.common import Results, fit, rows_of, scores
from uaf.checkpoint.config import Score
from uaf.checkpoint.locate import locate
from uaf.checkpoint.store import record_scores
from uaf.evaluate.cases import score_rows
from uaf.train.recipe import read_recipe

# Four full detectors would take half an hour of one core, so these train briefly.
RECIPE = read_recipe("pig-valence").changed(
    {"detector": {"fit": {"epochs": 6}, "cuts": {"scenes_per_row": 2}}}
)

if __name__ == "__main__":
    rows, found = rows_of("pigs", "valence"), []
    for lab in sorted({row.site for row in rows}):
        model, _ = fit(RECIPE, [row for row in rows if row.site != lab])
        outcomes = score_rows(model, [row for row in rows if row.site == lab])["audio"]
        entry, heard = scores(model, outcomes), [each for each in outcomes if each.result.guess]
        Results("labs")[lab] = {
            "heard": round(len(heard) / len(outcomes), 4),
            "balanced accuracy of those": scores(model, heard)["balanced_accuracy"],
        }
        found.append(
            Score(
                metric="balanced accuracy",
                value=entry["balanced_accuracy"],
                split=f"lab {lab} left out",
                count=entry["cases"],
            )
        )
    Results("labs")["pig-valence"] = {each.split: each.value for each in found} | {
        "mean": round(mean(each.value for each in found), 4)
    }
    record_scores(locate("pig-valence"), found)
