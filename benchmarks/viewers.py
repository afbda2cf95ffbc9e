"""A class of thirty opens the Fields page at once, and moves its threshold.

A real class brings a browser each, and thirty browsers would swamp one machine. So each viewer here is a small
client that asks the server for all that a browser does: the page, its scripts, and every widget's state.
"""

import asyncio
import json
import re
import statistics
import sys
import uuid
from pathlib import Path

import psutil
from clock import Clock
from jupyter_server.services.kernels.connection.base import deserialize_msg_from_ws_v1, serialize_msg_to_ws_v1
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import browsing

VIEWERS = 30
PROTOCOL = "v1.kernel.websocket.jupyter.org"


class Viewer:
    async def open(self, address, files):
        fetch = AsyncHTTPClient(max_clients=6 * VIEWERS).fetch
        page = await fetch(f"{address}voila/render/field.ipynb", request_timeout=300)
        for file in files:
            await fetch(file, request_timeout=300)
        kernel = re.search(r'"kernelId": "([\w-]+)"', page.body.decode())[1]
        self.session, self.widgets = uuid.uuid4().hex, {}
        url = f"ws{address[4:]}api/kernels/{kernel}/channels?session_id={self.session}"
        self.socket = await websocket_connect(HTTPRequest(url, request_timeout=300), subprotocols=[PROTOCOL])
        control = {"comm_id": uuid.uuid4().hex, "target_name": "jupyter.widget.control"}
        self.send("comm_open", control | {"data": {}}, version="1.0.0")
        self.send("comm_msg", control | {"data": {"method": "request_states"}})
        while not self.widgets:
            await self.receive()
        self.shell = self.find(lambda state: state.get("page") == "field")
        self.threshold = self.find(lambda state: "vl-set-threshold" in state.get("_dom_classes", ()))
        self.send("comm_msg", {"comm_id": self.shell, "data": {"method": "custom", "content": "shown"}})
        await self.rest()

    async def move(self, value):
        """The seconds until all three maps have come."""
        clock, maps = Clock(), 0
        update = {"method": "update", "state": {"value": value}, "buffer_paths": []}
        self.send("comm_msg", {"comm_id": self.threshold, "data": update})
        while maps < 3:
            maps += "_picture" in await self.receive()
        delay = clock.seconds
        await self.rest()
        return delay

    async def rest(self):
        """Wait until the page is idle, and has said nothing for a moment."""
        try:
            while True:
                await asyncio.wait_for(self.receive(), None if self.widgets[self.shell]["status"] else 0.3)
        except TimeoutError:
            assert not self.widgets[self.shell]["error"], self.widgets[self.shell]["error"]

    def find(self, test):
        return next(name for name, state in self.widgets.items() if test(state))

    def send(self, kind, content, **metadata):
        header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": self.session, "version": "5.3"}
        message = {"header": header, "parent_header": {}, "metadata": metadata, "content": content}
        packed = serialize_msg_to_ws_v1(message, "shell", lambda part: json.dumps(part).encode())
        self.socket.write_message(packed, binary=True)

    async def receive(self):
        """Take one message, and give the part of a widget's state that it changed."""
        content = json.loads(deserialize_msg_from_ws_v1(await self.socket.read_message())[1][3])
        data = content.get("data", {})
        self.widgets |= {name: widget["state"] for name, widget in data.get("states", {}).items()}
        self.widgets.get(content.get("comm_id"), {}).update(data.get("state", {}))
        return data.get("state", {})


def spread(delays):
    return f"median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s"


def files_of_a_page(demo):
    with browsing.chromium() as browser:
        page, files = browsing.new_page(browser, demo.address, offline=False), []
        page.on("response", lambda response: response.ok and files.append(response.url))
        page.goto(f"{demo.address}voila/render/field.ipynb")
        browsing.settle(page)
        browsing.leave(page)
    psutil.wait_procs(demo.kernels(), timeout=10)
    return [
        file
        for file in files
        if file.startswith(demo.address) and ".ipynb" not in file and "/api/" not in file
    ]


async def a_class(demo, files):
    viewers, clock = [Viewer() for _ in range(VIEWERS)], Clock()
    await asyncio.gather(*(viewer.open(demo.address, files) for viewer in viewers))
    print(f"{VIEWERS} viewers open the page at once: {clock.seconds:.0f} s (target 30 s)")
    print(f"A move, one at a time: {spread([await viewer.move(33) for viewer in viewers])}")
    for turn in range(2):
        moves = (viewer.move(25 + turn + number / 2) for number, viewer in enumerate(viewers, 20))
        print(f"A move, all at once: {spread(await asyncio.gather(*moves))} (target 1.2 s)")
    own = statistics.mean(kernel.memory_full_info().uss for kernel in demo.kernels()) / 1e6
    print(f"Memory that a kernel does not share: {own:.0f} MB (target 120 MB)")
    for viewer in viewers:
        viewer.socket.close()  # With no goodbye, as when a laptop's lid closes.
    clock = Clock()
    left = (await asyncio.to_thread(psutil.wait_procs, demo.kernels(), timeout=60))[1]
    print(f"Kernels left after {clock.seconds:.0f} s: {len(left)} (target 0)")


if __name__ == "__main__":
    with browsing.Demo() as demo:
        asyncio.run(a_class(demo, files_of_a_page(demo)))
