import gzip
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nucalib.cli import app
from nucalib.errors import InputError
from nucalib.io import delimited, tables
from nucalib.tracks.hits import hit_table, read_events, read_geometry

HEADER = "event,dom_id,x,y,z,t\n"


@pytest.fixture(scope="module")
def hits(icecube):
    rng = np.random.default_rng(1)
    kinds = {"9007199254740993": "neutrino", "b": "single", "=1+1": "bundle"}
    table = hit_table(icecube.draw(kind, rng, name).event for name, kind in kinds.items())
    return pd.concat([table, table[:2].assign(event="few")]).round(2)


def contents(events):
    return [
        (
            e.name,
            pd.factorize(e.module)[0].tolist(),
            *map(list, (e.position.flat, e.time, e.charge, e.triggered)),
        )
        for e in events
    ]


def test_every_form_gives_the_same_events(hits, tmp_path, monkeypatch):
    text = hits.to_csv(index=False)
    (tmp_path / "clean.csv").write_text(text)
    expected = contents(read_events(tmp_path / "clean.csv"))
    assert [event[0] for event in expected] == ["9007199254740993", "b", "=1+1", "few"]
    assert expected[3][3] == hits["t"].iloc[:2].tolist()

    monkeypatch.setattr(tables, "_PARQUET_ROWS", 37)
    monkeypatch.setattr(delimited, "_TOP_LINES", 9)
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 1000)
    forms = {
        "windows.csv": text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        "titled.csv": ("Run 7\n\n" + text.replace("event,", "Event ID,", 1)).encode(),
        "german.csv": hits.to_csv(index=False, sep=";", decimal=",").encode(),
        "spaces.txt": hits.to_csv(index=False, sep=" ").encode(),
        "unnamed.csv": hits.drop(columns="sensor_id").to_csv().encode(),
        "packed.csv.gz": gzip.compress(text.encode()),
        "columns.parquet": hits.set_index("event").to_parquet(),
    }
    for name, content in forms.items():
        (tmp_path / name).write_bytes(content)
        assert contents(read_events(tmp_path / name)) == expected, name

    kaggle = hits.rename(columns={"event": "event_id", "t": "time"}).assign(
        auxiliary=~hits["triggered"]
    )
    kaggle.drop(columns=[*"xyz", "triggered"]).set_index("event_id").to_parquet(
        tmp_path / "k.parquet"
    )
    hits[["sensor_id", *"xyz"]].drop_duplicates().to_csv(tmp_path / "sensors.csv", index=False)
    geometry = read_geometry(tmp_path / "sensors.csv")
    assert contents(read_events(tmp_path / "k.parquet", geometry)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a column named event"),
        (HEADER, "holds no rows"),
        ("event,sensor_id,time\n1,1,0\n", "give a geometry file"),
        (HEADER + "1,1,0,0,0,1\n\n1,2,0,0,0,soon\n", "line 4: t is soon; give a number"),
        (HEADER + "1,1,0,0,0,1\n1,2,0,0\n", "line 3: z is empty"),
        (HEADER + "1,1,0,0,inf,1\n", "line 2: z is inf"),
        (HEADER + "1,1,0,0,0,1,5\n", "line 2: found 7 values"),
        (HEADER + ",1,0,0,0,1\n", "line 2: event is empty"),
        (HEADER + "1,1,0,0,0,1\n2,1,0,0,0,1\n1,1,0,0,0,1\n", "line 4: event '1' comes again"),
        ("event,x,y,z,t,t\n1,0,0,0,1,2\n", "has t, t for t; keep one"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, text, message):
    (tmp_path / "hits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        list(read_events(tmp_path / "hits.csv"))


def test_damaged_files_and_unknown_sensors(tmp_path):
    whole = gzip.compress((HEADER + "1,1,0,0,0,1\n" * 99).encode())
    for name in ("cut.csv.gz", "wrong.parquet", "binary.csv"):
        (tmp_path / name).write_bytes(whole[:-9])
        with pytest.raises(InputError, match=name):
            list(read_events(tmp_path / name))
    (tmp_path / "hits.csv").write_text("event,sensor_id,time\n1,8,0\n")
    (tmp_path / "sensors.csv").write_text("sensor_id,x,y,z\n7,0,0,0\n")
    with pytest.raises(InputError, match="line 2: sensor_id is 8; the geometry file has no such"):
        list(read_events(tmp_path / "hits.csv", read_geometry(tmp_path / "sensors.csv")))


def command(folder, out, *options):
    arguments = ["tracks", "--hits", folder / "hits.csv", "--medium", "ice", "--out", folder / out]
    CliRunner().invoke(app, [*map(str, arguments), *map(str, options)], catch_exceptions=False)
    return pd.read_csv(folder / out / "summary.csv", dtype={"event": str})


def test_command(hits, tmp_path):
    hits.to_csv(tmp_path / "hits.csv", index=False)
    summary = command(tmp_path, "out", "--display", "b", "--seed", 5)
    assert list(summary)[:4] == ["event", "zenith_deg", "azimuth_deg", "p_signal"]
    assert summary["event"].tolist() == ["9007199254740993", "b", "'=1+1", "few"]
    assert summary["p_signal"].round().tolist()[:3] == [1, 0, 0]
    assert summary["status"][3].startswith("too few modules")
    assert json.loads((tmp_path / "out/provenance.json").read_text())["seed"] == 5
    assert (tmp_path / "out/event_display.png").exists()

    assert command(tmp_path, "out", "--cores", 2, "--seed", 5).equals(summary)
    two_step = command(tmp_path, "out", "--integrate", "survivors", "--seed", 5)
    assert two_step["odds_from"].tolist()[:3] == ["integral", "laplace", "laplace"]
    assert two_step["log_odds"][0] == summary["log_odds"][0]

    (tmp_path / "flat.csv").write_text("cos_zenith,rate\n-1,1\n1,1\n")
    flat = command(tmp_path, "out", "--prior", tmp_path / "flat.csv")
    assert flat["log_odds"][0] > summary["log_odds"][0] + 1


def test_command_keeps_a_file_that_it_did_not_write(hits, tmp_path):
    hits.to_csv(tmp_path / "hits.csv", index=False)
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        command(tmp_path, ".")
    assert (tmp_path / "summary.csv").read_text() == "mine"
