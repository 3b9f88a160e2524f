import json

import pytest

from nucalib.errors import InputError
from nucalib.io.outputs import MANIFEST, file_stems, prepare_output_folder, seal_output_folder


def run(folder, *names):
    prepare_output_folder(folder, names)
    for name in (*names, "provenance.json"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("ours")
    seal_output_folder(folder)


def test_a_rerun_clears_our_stale_files_and_keeps_the_users(tmp_path):
    run(tmp_path, "summary.csv", "events/old.csv")
    (tmp_path / "events/notes.txt").write_text("mine")
    run(tmp_path, "summary.csv")
    assert not (tmp_path / "events/old.csv").exists()
    assert (tmp_path / "events/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["new.csv", "provenance.json"])
def test_a_users_file_in_the_way_is_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run(tmp_path, "new.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_refusal_keeps_the_earlier_run(tmp_path):
    run(tmp_path, "summary.csv")
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(InputError, match=r"trials\.csv"):
        run(tmp_path, "summary.csv", "trials.csv")
    assert (tmp_path / "summary.csv").exists()


def test_a_file_that_the_user_changed_is_the_users(tmp_path):
    run(tmp_path, "summary.csv")
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run(tmp_path, "summary.csv")
    run(tmp_path, "other.csv")
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_an_interrupted_run_can_be_repeated(tmp_path):
    prepare_output_folder(tmp_path, ["summary.csv"])
    (tmp_path / "summary.csv").write_text("ours or the user's")
    run(tmp_path, "summary.csv")
    assert (tmp_path / "summary.csv").read_text() == "ours"
    assert (tmp_path / "summary.csv.unfinished1").read_text() == "ours or the user's"


def test_results_do_not_displace_the_simulated_release_that_they_came_from(tmp_path):
    run(tmp_path, "uptime/IC86_II_exp.csv", "events/IC86_II_exp.csv")
    with pytest.raises(InputError, match="holds a simulated release"):
        run(tmp_path, "summary.csv")
    assert (tmp_path / "events/IC86_II_exp.csv").exists()


def test_names_give_plain_and_distinct_file_names():
    stems = {
        "TXS 0506+056": "TXS_0506+056",
        "../../Boötes/A": "Bootes_A",
        "M 87": "M_87",
        "m/87": "m_87_4",
        "-rf <b>J1.2−3": "rf_b_J1_2-3",
        "天鹅座": "source",
        "x" * 300: "x" * 60,
    }
    assert file_stems(stems) == list(stems.values())


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="not a folder"):
        run(tmp_path / "out", "summary.csv")


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (outside := tmp_path / "thesis.tex").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text(
        json.dumps({"files": dict.fromkeys(["../thesis.tex", str(outside)])})
    )
    run(tmp_path / "out", "summary.csv")
    assert outside.read_text() == "mine"
