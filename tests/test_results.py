import shutil
from dataclasses import replace

import pandas as pd
import pytest

from svhn_utils.data import labels
from svhn_utils.errors import InputError
from svhn_utils.files import write_json
from svhn_utils.reporting import analysis, wording
from svhn_utils.reporting.build import make_record
from svhn_utils.results import Result, load_result, result_names, write_results_table
from svhn_utils.run import RECORD, open_run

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
    assert analysis.error_kinds(known).tolist() == [2, 1, 1, 1]
    assert analysis.worst_confusions(known, 1) == ["7 read as 1 (2)"]
    assert analysis.confusion(known).to_numpy().sum() == 7
    assert (6 * analysis.head_accuracy(known).accuracy).round().tolist() == [4, 4, 3, 5, 6, 6]
    assert analysis.head_accuracy(known, filled_only=True).accuracy["Digit 3"] == 0
    assert analysis.digit_accuracy(known).accuracy["0"] == 0.5


def test_a_gap_is_worded_by_its_sign_and_size():
    good, poor = result([("1", "1")] * 100), result([("1", "1"), ("1", "7")] * 50)
    assert wording.gap(good, poor) == "50.0 ± 9.8 points higher"
    assert wording.gap(poor, good).endswith("lower")
    assert wording.gap(good, good).startswith("no different")


@pytest.mark.parametrize("facts", [{"rendered": True}, {"profile": "quick"}])
def test_only_a_full_run_on_real_data_can_be_recorded(tmp_path, facts):
    result([("1", "1")], **facts).save(tmp_path / "report/full")
    with pytest.raises(InputError, match="only a full run on real data"):
        make_record(tmp_path, None)
    assert not (tmp_path / "report/recorded").exists()


def test_results_of_another_run_are_not_mixed_in(rendered, tmp_path):
    result([("1", "1")]).save(open_run("tiny", rendered, tmp_path).report)
    assert open_run("tiny", rendered, tmp_path).result("v1").accuracy == 1
    with pytest.raises(InputError, match="run notebook 03 first"):
        open_run("tiny", rendered, tmp_path, seed=1).result("v1")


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
    write_json(record / "run.json", {"profile": "full"})
    for name in ("v1", "v2"):
        result = replace(load_result(RECORD, name), name="v1")
        result.save(record)
        write_results_table(record)
        run = open_run("recorded", data, tmp_path, record=record)
        assert run.result("v1").accuracy == result.accuracy


def test_a_figure_names_every_seed_and_training_size_behind_it():
    results = [load_result(RECORD, name) for name in ("ablation-digits-all-1", "digits-best")]
    sizes = " or ".join(f"{result.facts['train_images']:,}" for result in results)
    (line,) = wording.provenance(results)
    assert "seed 0 or 1)" in line
    assert f"; {sizes} fitted" in line
