"""What every companion study does and shows, so that its notebook is only the essay."""

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd

from svhn_utils.data.classified import AbsentError, DataSet
from svhn_utils.errors import InputError
from svhn_utils.folders import find_pictures
from svhn_utils.images import Pixels, load_reduced
from svhn_utils.reading.classifier import Classifier
from svhn_utils.reporting import class_plots, explore, plots, tables
from svhn_utils.reporting.page import Page
from svhn_utils.reporting.published import Published
from svhn_utils.reporting.wording import as_text, title
from svhn_utils.results import Result
from svhn_utils.training import studies
from svhn_utils.training.classifier import Study


class Chapter:
    """Without its data set, a chapter says how to get it and shows the record instead."""

    def __init__(self, page: Page, name: str, load: Callable[[], DataSet]) -> None:
        self.page, self.run, self.name = page, page.run, name
        self.data: DataSet | None = None
        if not (page.photos or self.run.profile.trains_models):
            return
        try:
            self.data = load()
            if self.run.profile.study_share < 1:
                page.say(
                    "This profile trains for a small part of the epochs that the code asks for, "
                    "which suits the larger networks least. The recorded figures are of whole runs."
                )
        except AbsentError as error:
            page.say(
                f"**This data set is absent.** {as_text(error)} Until then, this chapter shows "
                "the recorded run, and no pictures."
            )

    def on(self, load: Callable[[], DataSet]) -> "Chapter":
        """The same chapter, with its pictures prepared another way."""
        other = copy(self)
        other.data = self.data and load()
        return other

    def train(self, study: Study) -> Result:
        if self.data and self.run.profile.trains_models:
            return studies.train(self.run, self.data, study)
        return self.run.recorded(study.name)

    def compare(self, study: Study, change: studies.Change | None = None) -> Result:
        """One side of a comparison. Short runs take every side from the record, like for like."""
        if self.data and self.run.profile.trains_ablations:
            return studies.train(self.run, self.data, study, change)
        return self.run.recorded(study.name)

    def show_data(self, result: Result) -> None:
        """Samples, and class balance."""
        names = class_plots.shown_names(result)
        self.page.say(f"{as_text(result.facts['source'])}, in {len(names)} classes.")
        rows = []
        if self.data:
            train = self.data.train
            members = [np.flatnonzero(train.labels == n) for n in np.unique(train.labels)]
            picks = np.linspace(0, len(members) - 1, min(len(members), 20)).astype(int)
            chosen = train[[members[n][len(members[n]) // 2] for n in picks]]
            classes = [self.data.classes[label] for label in chosen.labels]
            rows = [(p, names.get(c, c)) for p, c in zip(chosen.images, classes, strict=True)]
        self._gallery(rows, "samples", "Training pictures, as the networks get them.", result)
        self.page.figure(
            class_plots.balance(result), f"{self.name}_balance", "Pictures in each class.", [result]
        )

    def show_network(self, result: Result) -> None:
        layers = [(kind, shape, f"{count:,}") for kind, shape, count in result.facts["layers"]]
        table = pd.DataFrame(layers, columns=["Layer", "Output", "Parameters"])
        caption = f"{title(result)}: its convolutions, pooling and dense layers."
        self.page.table(table, f"{result.name}_shape", caption, [result])

    def show_curves(self, results: Sequence[Result], name: str = "training") -> None:
        caption = "Training loss and validation error. A star marks the epoch that was kept."
        self.page.figure(class_plots.curves(results), f"{self.name}_{name}", caption, results)

    def show_table(self, results: Sequence[Result], name: str, caption: str) -> None:
        self.page.table(tables.studies(results), f"{self.name}_{name}", caption, results)

    def show_results(self, results: Sequence[Result], published: Sequence[Published]) -> None:
        """Beside published figures and, in a short run, the record."""
        own = [result.name for result in results if not result.recorded]
        shown = [*results, *self.run.beside(own)]
        caption = "Test error with 95% intervals, beside published figures."
        figure = plots.comparison(shown, published, as_errors=True)
        self.page.figure(figure, f"{self.name}_results", caption, shown)

    def show_mistakes(self, result: Result) -> None:
        """A confusion view, and the wrong answers that the model was surest of."""
        caption = f"{title(result)}: which classes it confuses on the test set."
        self.page.figure(class_plots.confusion(result), f"{self.name}_confusion", caption, [result])
        names = class_plots.shown_names(result)
        rows = [
            (picture, f"{names[row.truth]}\nas {names[row.prediction]}")
            for row in result.predictions[~result.correct].nlargest(20, "confidence").itertuples()
            if (picture := self._test_picture(row.file, row.truth)) is not None
        ]
        self._gallery(rows, "mistakes", "Its surest mistakes: the label, and what it said.", result)

    def show_look_alikes(self, result: Result, classes: Sequence[str]) -> None:
        hardest = {c: found for c in classes if (found := result.facts["least_sure"].get(c))}
        rankings = [(c, h["top"], self._test_picture(h["file"], c)) for c, h in hardest.items()]
        caption = "The five likeliest classes for the hardest test picture of each kind."
        if rankings:
            figure = class_plots.top_five(rankings)
            self.page.figure(figure, f"{self.name}_look_alikes", caption, [result])

    def show_own_pictures(self, result: Result, folder: Path | str | None) -> None:
        if not folder:
            return
        if not self.run.classifier(result.name).exists():
            self.page.say("Your pictures need a model from this run; the record holds no weights.")
            return
        classifier, folder = Classifier(self.run.classifier(result.name)), Path(folder).expanduser()
        if not (files := list(find_pictures([self.run.out / folder]))[:12]):
            raise InputError(f"{folder}: holds no pictures")
        rankings = [(file.name, classifier.top(file), load_reduced(file, 128)[0]) for file in files]
        self.page.gallery(
            lambda: class_plots.top_five(rankings), f"{self.name}_own", "Your pictures.", [result]
        )

    def _test_picture(self, name: str, truth: str) -> Pixels | None:
        """None too if the record was made from another copy of the data."""
        if self.data and self.page.photos:
            found = self.data.test[self.data.test.names == name]
            if len(found) and self.data.classes[found.labels[0]] == truth:
                return np.asarray(found.images[0])
        return None

    def _gallery(self, rows: list[tuple[Pixels, str]], name: str, caption: str, of: Result) -> None:
        pictures, titles = [row[0] for row in rows], [row[1] for row in rows]
        columns = 10 if max(map(len, titles), default=0) < 9 else 4
        if rows or not self.page.photos:
            self.page.gallery(
                lambda: explore.gallery(pictures, titles, columns, side=0.68),
                f"{self.name}_{name}",
                caption,
                [of],
            )
