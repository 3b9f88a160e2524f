"""An empty position does not take a neighbour's events for its own."""

import pytest

from benchmarks._real_skies import signal, source_at, write_catalogue
from nucalib.simulate import stream

BRIGHT, EMPTY = source_at(77.35, 5.7, "bright"), source_at(76.34, 5.0, "empty")


@pytest.fixture(scope="module")
def sky(sky_with, detector):
    return sky_with(signal(stream(1), detector, BRIGHT, 150))


@pytest.mark.parametrize(
    "words", [["fit"], ["fit", "--joint", "independent"], ["llh"], ["flares"]], ids=" ".join
)
def test_a_source_is_tested_beside_its_neighbour(ask, sky, tmp_path, words):
    catalogue = write_catalogue(tmp_path / "pair.csv", [BRIGHT, EMPTY])
    answer = ask(*words, "--catalogue", catalogue, "--trials", 200, data=sky)
    summary = answer["summary"].drop_duplicates("name").set_index("name")
    assert summary["p_value_alone"]["empty"] < 0.01 < summary["p_value"]["empty"]
    assert summary["significance"]["bright"] > 5
    assert summary["neighbours"].tolist() == ["empty", "bright"]
    assert "Fitted together with bright" in answer.text


@pytest.mark.parametrize("command", ["fit", "llh"])
def test_the_far_tail_of_a_very_bright_source_is_no_source(
    ask, sky_with, detector, tmp_path, command
):
    others = [source_at(77.35, 5.7 + offset, f"at {offset}") for offset in (-4, 4)]
    catalogue = write_catalogue(tmp_path / "three.csv", [BRIGHT, *others])
    sky = sky_with(signal(stream(2), detector, BRIGHT, 5000))
    summary = ask(command, "--catalogue", catalogue, "--trials", 200, data=sky)["summary"]
    assert summary["significance"][0] > 5
    assert (summary["p_value"][1:] > 0.01).all()
    assert summary["neighbours"][1:].str.startswith("bright").all()


@pytest.mark.parametrize("command", ["fit", "llh"])
def test_a_source_that_is_listed_twice_is_found_under_both_names(ask, sky, tmp_path, command):
    catalogue = write_catalogue(tmp_path / "twice.csv", [BRIGHT, source_at(77.351, 5.7, "alias")])
    answer = ask(command, "--catalogue", catalogue, "--trials", 100, data=sky)
    assert "an excess of over" in answer.headline
    assert "alias lies within 0.1°, so this is a test of their sum" in answer.text


def test_an_excess_that_neighbours_share_leads_the_answer(ask, sky_with, detector, tmp_path):
    pair = [source_at(77.35, 5.7 + offset, name) for name, offset in (("a", -0.06), ("b", 0.06))]
    sky = sky_with(signal(stream(4), detector, BRIGHT, 25))
    answer = ask("llh", "--catalogue", write_catalogue(tmp_path / "pair.csv", pair), data=sky)
    assert {*answer.headline.split(":")[0].split(" or ")} == {"a", "b"}
    assert "an excess of" in answer.headline
    assert (answer["limits"]["events"] > 20).all()


@pytest.mark.parametrize("command", ["fit", "llh"])
def test_a_bright_source_hides_none_at_its_declination(ask, sky_with, detector, tmp_path, command):
    faint = source_at(250, 5.7, "faint")
    signals = [signal(stream(3, n), detector, one, n) for one, n in ((faint, 15), (BRIGHT, 1000))]
    options = [
        "--catalogue",
        write_catalogue(tmp_path / "pair.csv", [faint, BRIGHT]),
        "--trials",
        100,
    ]
    without, beside = (
        ask(command, *options, data=sky_with(*signals[:n])).row("faint") for n in (1, 2)
    )
    assert without["significance"] > 4
    assert beside["significance"] == pytest.approx(without["significance"], abs=1)
