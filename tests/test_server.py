"""``volleylab demo`` and ``volleylab lab``, on loopback addresses only."""

import asyncio
import http.client
from urllib.parse import urlsplit

import browsing
import pytest

from volleylab import server
from volleylab.cli import main
from volleylab.cli.serve import copy_notebooks
from volleylab.pages import PAGES


def get(demo, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(demo.address).netloc, timeout=60)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_the_landing_page_shows_every_dashboard(demo):
    status, page = get(demo, "/")
    assert status == 200
    for name in PAGES:
        assert f"/voila/render/{name}.ipynb".encode() in page
        assert get(demo, f"/voila/files/pictures/{name}.png")[0] == 200


@pytest.mark.parametrize("path", ["/", "/voila/render/field.ipynb", "/voila/api/contents"])
def test_a_foreign_host_header_is_refused(demo, path):
    assert demo.address.startswith("http://127.0.0.1:")
    assert get(demo, path, Host="elsewhere.invalid")[0] == 403


def test_a_class_needs_the_token(tmp_path):
    (tmp_path / "voila.py").write_text("open('ran', 'w')")
    with browsing.Demo("--host", "127.0.0.1", cwd=tmp_path) as demo:
        query = urlsplit(demo.address).query
        assert len(query) > len("token=") + 20
        for path in "/", "/?token=wrong", "/voila/render/field.ipynb":
            assert get(demo, path)[0] == 302
        assert not demo.kernels()
        assert get(demo, "/login")[0] == 200
        assert get(demo, f"/?{query}", Host="classroom.invalid")[0] == 200
    assert not (tmp_path / "ran").exists()


def test_bad_options_are_named(demo, capsys):
    for options, cause in [
        (["--port", str(demo.port)], f"Cannot listen on 127.0.0.1:{demo.port}"),
        (["--port", "70000"], "--port is 70000"),
        (["--host", "127.0.0.1", "--token", ""], "--token is ''"),
    ]:
        assert main(["demo", "--no-browser", *options]) == 2
        assert cause in capsys.readouterr().err


def test_a_kernel_outlives_its_page_only_briefly(monkeypatch):
    kernels, ended = server.Kernels(), []

    async def shutdown(kernel_id):
        ended.append(kernel_id)

    def survives(now, connections):
        monkeypatch.setattr(server, "monotonic", lambda: now)
        kernels._kernel_connections["one"] = connections
        asyncio.run(kernels.cull_kernel_if_idle("one"))
        return not ended

    kernels._kernels["one"], kernels.shutdown_kernel = None, shutdown
    assert survives(0, 0) and survives(50, 0)  # The page is still loading.
    assert survives(1000, 1) and survives(1010, 0)
    assert not survives(1025, 0)
    kernels._kernels.clear()


def test_lab_never_overwrites(tmp_path):
    source, folder = tmp_path / "course", tmp_path / "mine"
    (source / "more").mkdir(parents=True)
    (source / "one.ipynb").write_text("lesson")
    assert copy_notebooks(folder, source) == [folder / "one.ipynb"]
    (folder / "one.ipynb").write_text("my answers")
    (source / "more" / "two.ipynb").write_text("lesson")
    assert copy_notebooks(folder, source) == [folder / "more" / "two.ipynb"]
    assert (folder / "one.ipynb").read_text() == "my answers"
