import shutil
from dataclasses import replace

import pandas as pd
import pytest

from svhn_utils.data import labels
from svhn_utils.errors import InputError
from svhn_utils.files import write_json
from svhn_utils.outputs import install, write_output
from svhn_utils.reporting import analysis, wording
from svhn_utils.reporting.build import make_record
from svhn_utils.results import Result, load_result, result_names, write_results_table
from svhn_utils.run import RECORD, open_run
from tests.cells import definitions

FACTS = {"data": "SVHN", "rendered": False, "profile": "full", "start": "scratch"}


def result(pairs, **facts):
    table = pd.DataFrame(pairs, columns=["truth", "prediction"]).assign(
        file="=1+1.png", confidence=0.5
    )
    table["heads"] = [labels.spell(labels.encode(number)) for number in table.prediction]
    history = pd.DataFrame({"minutes": [1.0], "val_accuracy": [0.5]})
    return Result("v1", FACTS | facts, history, table)


def test_numbers_and_file_names_stay_text(tmp_path):
    result([("007", "07")]).save(tmp_path)
    assert "'=1+1.png" in (tmp_path / "predictions/v1.csv").read_text()
    row = load_result(tmp_path, "v1").predictions.iloc[0]
    assert (row.file, row.truth, row.prediction) == ("=1+1.png", "007", "07")


def test_the_analysis_of_known_mistakes():
    known = result(
        [("10", "10"), ("17", "11"), ("25", "52"), ("310", "31"), ("8", "81"), ("7", "1")]
    )
    chapter = definitions("08")
    assert chapter["error_kinds"](known).tolist() == [2, 1, 1, 1]
    confusion = chapter["confusion"](known).to_numpy()
    assert (confusion[7, 1], confusion.sum()) == (2, 7)
    assert (6 * analysis.head_accuracy(known).accuracy).round().tolist() == [4, 4, 3, 5, 6, 6]
    assert analysis.head_accuracy(known, filled_only=True).accuracy["Digit 3"] == 0
    assert analysis.digit_accuracy(known).accuracy["0"] == 0.5


def test_a_gap_is_worded_by_its_sign_and_size():
    good, poor = result([("1", "1")] * 100), result([("1", "1"), ("1", "7")] * 50)
    for side in (good, poor):
        side.predictions["file"] = range(100)
    good.predictions.loc[-1] = good.predictions.iloc[0].to_dict() | {"file": 100}  # one more photo
    good.predictions.sort_values("file", ascending=False, inplace=True)
    assert wording.gap(good, poor) == "50.0 ± 9.8 points higher"
    assert wording.gap(poor, good).endswith("lower")
    assert wording.gap(good, good).startswith("no different")


@pytest.mark.parametrize("facts", [{"rendered": True}, {"profile": "quick"}])
def test_only_a_full_run_on_real_data_can_be_recorded(tmp_path, facts):
    result([("1", "1")], **facts).save(tmp_path / "report/full")
    with pytest.raises(InputError, match="only a full run on real data"):
        make_record(tmp_path, None)
    assert not (tmp_path / "report/recorded").exists()


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.mark.parametrize("other", ["seed", "labels", "pixels"])
def test_another_run_leaves_this_one_whole_and_never_mixes(rendered, tmp_path, capsys, other):
    first = open_run("tiny", rendered, tmp_path)
    result([("1", "1")]).save(first.report)
    first.figures.mkdir(parents=True)
    for folder in (first.report, first.figures):
        (folder / "mine.txt").write_text("notes")
    before = contents(first.report), contents(first.figures)
    data = shutil.copytree(rendered / "svhn", tmp_path / "data")
    if other == "labels":
        file = data / "test/digitStruct.json"
        file.write_text(file.read_text().replace('"label": 7', '"label": 1'))
    if other == "pixels":
        shutil.copy(data / "test/1.png", data / "test/2.png")

    second = open_run("tiny", data, tmp_path, seed=int(other == "seed"))
    assert second.report == tmp_path / "report/tiny" != first.report
    assert str(first.report) in capsys.readouterr().err
    assert (contents(first.report), contents(first.figures)) == before
    replace(result([("1", "7")]), name="v2").save(first.report)  # from a notebook left open
    with pytest.raises(InputError, match="run notebook 04 first"):
        second.result("v2")

    back = open_run("tiny", rendered, tmp_path)
    assert (back.report, result_names(back.report)) == (tmp_path / "report/tiny", ["v1", "v2"])
    assert (back.figures / "mine.txt").exists()


def test_a_file_that_a_user_wrote_or_edited_is_moved_aside(tmp_path):
    file = tmp_path / "results.csv"
    file.write_text("mine")
    for text in ("first", "second"):
        write_output(file, text)
    file.write_text("second, with my remarks")
    write_output(file, "third")
    kept = [f.read_text() for f in sorted(tmp_path.rglob("results.csv"))]
    assert kept == ["mine", "second, with my remarks", "third"]


def test_installing_a_model_keeps_the_earlier_one_whole(tmp_path):
    for name in ("full", "quick", "quick"):
        write_json(tmp_path / name / "weights.json", name)
        write_json(tmp_path / name / "config.json", "the same")
        install(tmp_path / name, tmp_path / "v4")
    assert contents(tmp_path / "v4/earlier-1") == contents(tmp_path / "full")
    assert (tmp_path / "v4/weights.json").read_text() == '"quick"\n'
    assert not (tmp_path / "v4/earlier-2").exists()


def test_a_result_of_the_release_still_opens_with_its_kept_epoch(tmp_path):
    history = pd.DataFrame({"epoch": [1, 2, 3], "val_accuracy": [0.1, 0.9, 0.5], "minutes": 1.0})
    for facts, epoch in (({}, 2), ({"steady": True}, 3), ({"kept_epoch": 1}, 1)):
        replace(result([("1", "1")], **facts), history=history).save(tmp_path)
        assert load_result(tmp_path, "v1").kept_epoch.epoch == epoch


def test_the_recorded_table_follows_from_the_recorded_predictions():
    table = pd.read_csv(RECORD / "results.csv", index_col="model")
    assert list(table.index) == result_names(RECORD)
    for name, row in table.iterrows():
        recorded = load_result(RECORD, name)
        assert row.accuracy == pytest.approx(recorded.accuracy, abs=1e-6)
        assert (recorded.facts["profile"], recorded.facts["rendered"]) == ("full", False)


def test_the_recorded_profile_follows_a_renewed_record(rendered, tmp_path):
    data = shutil.copytree(rendered, tmp_path / "d", ignore=shutil.ignore_patterns("rendered.json"))
    record = tmp_path / "record"
    write_json(record / "run.json", {"profile": "full", "seed": 0})
    for name in ("v1", "v2"):
        result = replace(load_result(RECORD, name), name="v1")
        result.save(record)
        write_results_table(record)
        run = open_run("recorded", data, tmp_path, record=record)
        assert run.result("v1").accuracy == result.accuracy


def test_a_figure_names_every_seed_and_training_size_behind_it():
    results = [load_result(RECORD, name) for name in ("ablation-digits-all-1", "digits-best")]
    sizes = " or ".join(f"{result.facts['train_images']:,}" for result in results)
    results[1].facts["hardware"] = results[0].facts["hardware"]
    data, line = wording.provenance(results)
    assert results[0].facts["source"] in data
    assert f"from {sizes} pictures" in line
    assert "with seed 0 or 1," in line
