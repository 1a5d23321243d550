"""What the tests' own server refuses, and how the command fails."""

import io
import socket
import sys
import zipfile
from contextlib import closing
from http.client import HTTPConnection

import pytest

from gpstudio.cli import main
from gpstudio.report.page_data import PageData
from gpstudio.web.guard import UPLOAD_BYTES
from gpstudio.web.store import Store

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


def ask(server, path, headers=None, method="GET"):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=120)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


@pytest.fixture(scope="module")
def saved(server):
    """A result, with a private file beside it and another outside the results folder."""
    folder = server.out / "by hand"
    folder.mkdir(parents=True)
    PageData("predictions", "title", "source", "out.csv").write(folder, "en")
    (folder / "report.html").write_text("<p>inside")
    for private in (server.out, server.out.parent):
        (private / "private.txt").write_text("private")
    return next(result for result in Store(server.out).results() if result.folder == folder)


def test_it_listens_on_the_loopback_address_alone(server):
    assert ask(server, "/en")[0] == 200
    family = [server.process, *server.process.children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections()]
    assert {s.laddr for s in sockets if s.status == "LISTEN"} == {("127.0.0.1", server.port)}


@pytest.mark.parametrize(
    ("path", "extra", "welcome"),
    [("/en", {}, 200), (SOCKET + "polling", {}, 200), (SOCKET + "websocket", UPGRADE, 101)],
)
def test_a_foreign_host_or_origin_is_refused(server, path, extra, welcome):
    local = f"localhost:{server.port}"
    for headers in ({}, {"Origin": server.url}, {"Host": local, "Origin": f"http://{local}"}):
        assert ask(server, path, extra | headers)[0] == welcome
    renamed = f"example.invalid:{server.port}"
    for headers in (
        {"Host": renamed},
        {"Host": renamed, "Origin": f"http://{renamed}"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert ask(server, path, extra | headers)[0] == 403


def test_an_oversized_upload_is_refused_before_it_is_sent(server):
    path = "/_nicegui/client/any/upload/1"
    assert ask(server, path, {"Content-Length": str(UPLOAD_BYTES + 10**5)}, "POST")[0] == 413
    assert ask(server, path, {"Transfer-Encoding": "chunked"}, "POST")[0] == 411


def test_only_a_results_own_files_are_served(server, saved):
    status, headers, body = ask(server, f"/files/{saved.key}/report.html")
    assert (status, body) == (200, b"<p>inside")
    assert headers["Content-Security-Policy"].startswith("sandbox;")
    for path in (
        f"/files/{saved.key}/../private.txt",
        f"/files/{saved.key}/..%2F..%2Fprivate.txt",
        f"/files/{saved.key}/..%5Cprivate.txt",
        "/files/../private.txt",
        "/zip/..",
    ):
        assert ask(server, path)[0] == 404


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege there")
def test_a_link_out_of_a_result_is_not_followed(server, saved):
    (saved.folder / "link.txt").symlink_to(server.out.parent / "private.txt")
    assert ask(server, f"/files/{saved.key}/link.txt")[0] == 404
    names = zipfile.ZipFile(io.BytesIO(ask(server, f"/zip/{saved.key}")[2])).namelist()
    assert names == ["by hand/page_data/en.json", "by hand/report.html"]


@pytest.mark.parametrize(
    ("kind", "words"), [("table", b"no longer in"), ("job", b"restarted"), ("result", b"moved")]
)
def test_a_stale_address_is_explained(server, kind, words):
    assert words in ask(server, f"/en/{kind}/gone")[2]


@pytest.mark.parametrize("words", [["web"], ["web", "--lang", "en"]])
def test_a_missing_extra_names_the_install_command(words, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "nicegui", None)
    assert main(words) == 1
    assert 'pip install ".[web]"' in capsys.readouterr().err


def test_a_taken_port_is_explained(capsys, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["web", "--port", port, "--out", str(tmp_path), "--lang", "en"]) == 1
    assert f"using port {port}" in capsys.readouterr().err
