"""`nucalib data fetch`, against a server on loopback that answers as Dataverse is said to."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from detector import small_release as small
from typer.testing import CliRunner

from nucalib.cli import app
from nucalib.detector import read_events
from nucalib.detector.formats.download import fetch_release
from nucalib.errors import InputError

EARLY = ["IC40", "IC59", "IC79"]
IC86 = [f"IC86_{n}" for n in ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI")]
LAYOUTS = {"dr1": (EARLY + IC86[:7], EARLY + IC86[:2]), "dr2": (EARLY + IC86, [*EARLY, "IC86"])}


class Dataverse(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if "/downloadsize" in self.path:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.size)
            return
        self.send_response(self.server.status)
        if self.server.promised:
            self.send_header("Content-Length", self.server.promised)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NUCALIB_CACHE", str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), Dataverse) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.status, server.promised, server.body = 200, None, b""
        server.size = json.dumps({"status": "OK", "data": {"storageSize": 1_234_000_000}}).encode()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    def of(name):
        folder, (seasons, responses) = tmp_path_factory.mktemp(name), LAYOUTS[name]
        for number, season in enumerate(seasons):
            small.write_season(folder, season, 100 * number)
        for response in responses:
            small.write_response(folder, response)
        return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.glob("*/*")}

    return {name: of(name) for name in LAYOUTS}


def zipped(members, without=None):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("MANIFEST.TXT", "")
        for name in sorted(members.keys() - {without}):
            archive.writestr(name.replace("Area.csv", "Area.tab"), members[name])
    return content.getvalue()


@pytest.mark.parametrize(("name", "doi"), [("dr1", "VKL316"), ("dr2", "MMIIZA")])
def test_the_command_fetches_once_and_the_result_can_be_read(server, members, tmp_path, name, doi):
    server.body = zipped(members[name])
    arguments = ["data", "fetch", name, "--out", str(tmp_path / "data"), "--server", server.url]
    first, again = (CliRunner().invoke(app, arguments, catch_exceptions=False) for _ in range(2))
    (path,) = (tmp_path / "data").iterdir()
    announcement, rest = first.stdout.split("\n", 1)
    assert announcement == f"Downloading version 2.0 of doi:10.7910/DVN/{doi}: 1.23 GB unpacked."
    assert f"--data {path}" in rest and rest == again.stdout
    assert "B/s" in first.stderr
    which = f"persistentId=doi:10.7910/DVN/{doi}"
    assert server.requests == [
        f"/api/datasets/:persistentId/versions/2.0/downloadsize?{which}&mode=Archival",
        f"/api/access/dataset/:persistentId/versions/2.0?{which}",
    ]
    assert read_events(path)[0].season_names == LAYOUTS[name][0]


@pytest.mark.parametrize("answer", [b"<html>", b'{"status": "ERROR"}', b'{"data": null}'])
def test_a_server_that_states_no_size_still_serves(server, members, tmp_path, answer):
    server.size, server.body, said = answer, zipped(members["dr1"]), []
    assert fetch_release("dr1", tmp_path, server.url, progress=False, announce=said.append).exists()
    assert said[0].endswith("the server doesn't state its size.")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda m: {"status": 503}, r"can't be downloaded \(503\)"),
        (lambda m: {"body": b"<html>Are you a robot?</html>"}, "nor a whole zip"),
        (lambda m: {"body": zipped(m)[:-500]}, "nor a whole zip"),
        (lambda m: {"body": zipped(m)[:500], "promised": 10**6}, "can't be downloaded"),
        (lambda m: {"body": zipped(m, "events/IC86_V_exp.csv")}, "lacks the events of IC86_V;"),
        (lambda m: {"body": zipped(m, "irfs/IC59_smearing.csv")}, "IC59_smearing"),
        (lambda m: {"body": zipped(m).replace(b"77.358", b"77.359", 1)}, "IC40_exp.csv is damaged"),
        (lambda m: {"body": zipped(m | {"../outside.txt": b""})}, "points outside"),
    ],
)
def test_a_bad_answer_gives_one_line_and_leaves_nothing(server, members, tmp_path, answer, message):
    vars(server).update(answer(members["dr1"]))
    with pytest.raises(InputError, match=rf"\A.*{message}.*\Z"):
        fetch_release("dr1", tmp_path / "data", server.url, progress=False)
    assert not list((tmp_path / "data").iterdir())


def test_a_file_in_the_way_is_kept_and_an_unknown_release_not_asked_for(server, tmp_path):
    (mine := tmp_path / "icecube_10year_ps.zip").write_text("mine")
    with pytest.raises(InputError, match="exists, but"):
        fetch_release("dr1", tmp_path, server.url)
    with pytest.raises(InputError, match="can't be written"):
        fetch_release("dr1", mine, server.url)
    with pytest.raises(InputError, match="choose dr1"):
        fetch_release("dr3", tmp_path, server.url)
    assert (mine.read_text(), server.requests) == ("mine", [])
