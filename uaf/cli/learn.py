"""`uaf adapt`, `uaf train`, `uaf tune` and `uaf evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uaf.cli.predict import MODEL_HELP

Data = Annotated[str, Argument(help="A manifest, a folder, a Parquet file, or owner/name on the Hub.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
RecipeName = Annotated[str | None, Option(metavar="NAME|FILE", help="[default: chosen from the data]")]
Epochs = Annotated[int | None, Option(min=1, help="[default: the recipe's]")]
Seed = Annotated[int, Option(min=0, max=2**31)]
Negatives = Annotated[
    list[str] | None, Option(metavar="DATA", help="Other sounds, or other species. It can be repeated.")
]
LabelColumn = Annotated[str | None, Option(help="The manifest's column of labels.")]
GroupColumn = Annotated[str | None, Option(help="Its column of animals, pens or litters.")]
SiteColumn = Annotated[str | None, Option(help="Its column of farms or labs.")]
FileColumn = Annotated[str | None, Option(help="Its column of files.")]
FineTune = Annotated[str | None, Option(metavar="MODEL", help="Start from this model's network and weights.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a finished model in --out.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out rows with problems instead of stopping.")]
Cache = Annotated[
    Path | None, Option(metavar="DIR", help="Keep decoded sound and embeddings for later runs.")
]


def adapt(
    data: Annotated[str, Argument(help="A reviewed survey, or any data that `uaf train` takes.")],
    model: Annotated[str, Option(help=MODEL_HELP)],
    out: Out,
    label_column: LabelColumn = None,
    group_column: GroupColumn = None,
    site_column: SiteColumn = None,
    file_column: FileColumn = None,
    overwrite: Overwrite = False,
    skip_bad: SkipBad = False,
) -> None:
    """Teach a model your own calls from a few labelled ones, in seconds, and see whether it helped."""
    import uaf
    from uaf.data import Columns
    from uaf.progress import say

    columns = Columns(label_column, group_column, site_column, file_column)
    print(uaf.adapt(data, model, out, columns=columns, skip_bad=skip_bad, overwrite=overwrite))
    say(f"The model is in {out}.")


def train(
    data: Data,
    out: Out,
    recipe: RecipeName = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    negatives: Negatives = None,
    label_column: LabelColumn = None,
    group_column: GroupColumn = None,
    site_column: SiteColumn = None,
    file_column: FileColumn = None,
    fine_tune: FineTune = None,
    overwrite: Overwrite = False,
    skip_bad: SkipBad = False,
    cache: Cache = None,
    keep_folds: Annotated[bool, Option("--keep-folds", help="Save each fold's model too.")] = False,
    devices: Annotated[int, Option(min=1, help="GPUs on each machine, or CPU processes.")] = 1,
    nodes: Annotated[int, Option(min=1, help="Machines, under torchrun or SLURM.")] = 1,
    mixed_precision: Annotated[bool, Option(help="Used where the hardware is made for it.")] = True,
) -> None:
    """Train a model on your own recordings. Run it again to go on after an interruption."""
    import uaf.train
    from uaf.data import Columns
    from uaf.progress import say

    columns = Columns(label_column, group_column, site_column, file_column)
    hardware = uaf.train.Hardware(devices, nodes, mixed_precision)
    setup = uaf.train.Setup(columns, hardware, fine_tune, overwrite, skip_bad, cache, keep_folds)
    if uaf.train.train(data, out, recipe, epochs=epochs, seed=seed, negatives=negatives, setup=setup):
        say(f"The model is in {out}.")


def tune(
    data: Data,
    out: Out,
    recipe: RecipeName = None,
    trials: Annotated[int, Option(min=1)] = 50,
    epochs: Annotated[int | None, Option(min=1, help="The most epochs in a trial.")] = None,
    patience: Annotated[int, Option(min=1, help="Epochs without gain before a trial stops.")] = 20,
    seed: Seed = 0,
    negatives: Negatives = None,
    label_column: LabelColumn = None,
    group_column: GroupColumn = None,
    site_column: SiteColumn = None,
    file_column: FileColumn = None,
    fine_tune: FineTune = None,
    overwrite: Overwrite = False,
    skip_bad: SkipBad = False,
    cache: Cache = None,
) -> None:
    """Search for the best settings, then train with them. Run it again to go on with the search."""
    import uaf.train
    from uaf.data import Columns
    from uaf.progress import say

    columns = Columns(label_column, group_column, site_column, file_column)
    setup = uaf.train.Setup(columns, fine_tune=fine_tune, overwrite=overwrite, skip_bad=skip_bad, cache=cache)
    uaf.train.tune(
        data,
        out,
        recipe,
        trials=trials,
        epochs=epochs,
        patience=patience,
        seed=seed,
        negatives=negatives,
        setup=setup,
    )
    say(f"The model is in {out}.")


def evaluate(
    data: Data,
    model: Annotated[list[str], Option(help=f"{MODEL_HELP} Repeat it to compare.")],
    out: Out,
    label_column: LabelColumn = None,
    group_column: GroupColumn = None,
    site_column: SiteColumn = None,
    file_column: FileColumn = None,
    skip_bad: SkipBad = False,
    record: Annotated[
        bool, Option("--record", help="Put the scores on the card of a model in a folder.")
    ] = False,
) -> None:
    """Score models on recordings that they were not trained on, in one HTML report."""
    import uaf.evaluate
    from uaf.data import Columns
    from uaf.progress import say

    columns = Columns(label_column, group_column, site_column, file_column)
    figures = uaf.evaluate.evaluate(data, model, out, columns=columns, skip_bad=skip_bad, record=record)
    for warning in figures["warnings"]:
        say(warning)
    for each in figures["results"]:
        scores, majority = each["scores"], each["baselines"]["majority class"]
        print(
            f"{each['model']}, {each['inputs']}: accuracy {scores['accuracy']:.1%} (majority class "
            f"{majority['accuracy']:.1%}), macro-F1 {100 * scores['macro_f1']:.1f}, {each['cases']} cases"
        )
        if marked := each.get("annotated"):
            print(
                f"  {marked['calls']} marked calls in {marked['recordings']} recordings: "
                f"found {marked['found']:.1%}, found and right {marked['found_and_right']:.1%}, "
                f"{marked['false_per_hour']:.1f} false an hour"
            )
    say(f"The report is {out / 'report.html'}.")
