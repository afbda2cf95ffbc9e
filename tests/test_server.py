"""``volleylab demo`` and ``volleylab lab``, on loopback addresses only."""

import asyncio
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import urllib.request
from urllib.parse import urlsplit

import browsing
import psutil
import pytest
from tornado.websocket import websocket_connect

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


def test_logging_out_leads_to_the_login_page(demo):
    assert get(demo, "/logout")[0] == 302  # With no token there is nothing to forget.
    with browsing.Demo("--host", "127.0.0.1") as classroom:
        home = classroom.address.partition("?")[0]
        viewer = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        viewer.open(classroom.address)
        assert viewer.open(home).url == home
        assert b"Your lecturer's token" in viewer.open(f"{home}logout").read()
        assert "/login" in viewer.open(home).url


@pytest.mark.parametrize(
    "path",
    ["/nothing", "/login", "/voila/render/nothing.ipynb", "/voila/files/nothing.png", "/voila/tree/pictures"],
)
def test_a_wrong_address_is_no_server_error(demo, path):
    assert get(demo, path)[0] < 500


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


def opened_kernel(demo):
    page = get(demo, "/voila/render/field.ipynb?data=digits")[1].decode()
    return re.search(r'"kernelId": "([\w-]+)"', page)[1]


def test_a_killed_server_leaves_no_kernel_and_ran_no_file_of_its_folder(tmp_path):
    for name in "selectors", "ipywidgets":
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    with browsing.Demo(cwd=tmp_path) as demo:
        opened_kernel(demo)
        family = psutil.Process(demo.process.pid).children(recursive=True)
        assert len(demo.kernels()) == 1
        demo.process.kill()
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(family, timeout=10)[1])
    assert not (tmp_path / "ran").exists()


def test_a_page_without_the_newer_protocol_gets_its_widgets(demo):
    async def states(kernel):
        socket = await websocket_connect(f"ws{demo.address[4:]}api/kernels/{kernel}/channels")
        control = {"comm_id": "control", "target_name": "jupyter.widget.control"}
        for kind, data in ("comm_open", {}), ("comm_msg", {"method": "request_states"}):
            header = {"msg_id": kind, "msg_type": kind, "session": "viewer", "version": "5.3"}
            message = {"header": header, "parent_header": {}, "metadata": {"version": "1.0.0"}}
            socket.write_message(
                json.dumps(message | {"channel": "shell", "content": control | {"data": data}})
            )
        while "update_states" not in (answer := str(await socket.read_message())):
            pass
        socket.close(1001)
        return answer

    assert "vl-set-threshold" in asyncio.run(asyncio.wait_for(states(opened_kernel(demo)), 100))


def test_lab_never_overwrites(tmp_path):
    source, folder = tmp_path / "course", tmp_path / "mine"
    (source / "more").mkdir(parents=True)
    (source / "one.ipynb").write_text("lesson")
    assert copy_notebooks(folder, source) == [folder / "one.ipynb"]
    (folder / "one.ipynb").write_text("my answers")
    (source / "more" / "two.ipynb").write_text("lesson")
    assert copy_notebooks(folder, source) == [folder / "more" / "two.ipynb"]
    assert (folder / "one.ipynb").read_text() == "my answers"


@pytest.mark.parametrize("name", ["volleylab-notebooks", "my course"])
def test_lab_inside_a_course_opens_that_course(name, tmp_path, monkeypatch, capsys):
    course = tmp_path / name
    copy_notebooks(course)
    (course / "figures").mkdir()
    for place in course, course / "figures":
        monkeypatch.chdir(place)
        assert main(["lab", "--copy-only"]) == 0
        assert f"are in {course} (0 new files)" in capsys.readouterr().out
    assert not list(course.rglob("volleylab-notebooks"))


def test_one_stray_lesson_makes_no_course(tmp_path, monkeypatch):
    (tmp_path / "00-start-here.ipynb").write_text("a download")
    monkeypatch.chdir(tmp_path)
    assert main(["lab", "--copy-only"]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"00-start-here.ipynb", "volleylab-notebooks"}


def test_lab_starts_with_no_warning(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "volleylab", "lab", "--no-browser", f"--port={port}"]
    home = {name: str(tmp_path) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | home, stderr=subprocess.PIPE, text=True
    ) as lab:
        try:
            for line in lab.stderr:
                assert "deprecated" not in line
                if "is running at" in line:
                    break
            assert "is running at" in line
        finally:
            lab.terminate()
