"""Drives the console in headless Chromium, against the gateway program that $SIMFED names.

Where an entity should be is worked out here, and looked for in a screenshot.
"""

import io
import json
import math
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
import unittest
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, expect, sync_playwright

TOKEN = "open sesame"
PATIENCE = 60
BLUE, RED, GREEN = (0x56, 0xB4, 0xFF), (0xFF, 0x70, 0x62), (0x62, 0xD9, 0x92)
SEA, LAND, GREY = (0x0B, 0x1A, 0x2B), (0x1C, 0x28, 0x33), (0x7D, 0x88, 0x96)
MONTEREY = (36.7, -121.9, 10.0)
MARKUP = "<img src=x>"


def free_port(kind: socket.SocketKind) -> int:
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def entity_state(number: int, latitude: float, longitude: float, force: int, domain: int = 1, marking: str = "") -> bytes:
    """A parked platform at sea level, as DIS 7 lays it out."""
    north, east, eccentricity = math.radians(latitude), math.radians(longitude), 6.69437999014e-3
    radius = 6378137 / math.sqrt(1 - eccentricity * math.sin(north) ** 2)
    across, up = radius * math.cos(north), radius * (1 - eccentricity) * math.sin(north)
    header = struct.pack(">BBBBIH2x3HBx", 7, 1, 1, 1, 0, 144, 1, 2, number, force)
    state = struct.pack(">BBHB3x20x3d16xB39x", 1, domain, 225, 1, across * math.cos(east), across * math.sin(east), up, 1)
    return header + state + struct.pack(">B11s4x", 1, (marking or f"UNIT {number}").encode())


def mercator(latitude: float, longitude: float, zoom: float) -> tuple[float, float]:
    radius = 256 * 2**zoom / (2 * math.pi)
    return radius * math.radians(longitude), -radius * math.log(math.tan(math.pi / 4 + math.radians(latitude) / 2))


class Console(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        playwright = cls.enterClassContext(sync_playwright())
        chromium = shutil.which("chromium") or shutil.which("google-chrome")
        cls.browser = cls.enterClassContext(playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]))
        expect.set_options(timeout=PATIENCE * 1000)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.dis, self.http = free_port(socket.SOCK_DGRAM), free_port(socket.SOCK_STREAM)
        self.simulator = self.enterContext(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        subprocess.run([os.environ["SIMFED"], "keys", "user", "user.key"], cwd=self.folder, check=True, capture_output=True)
        (self.folder / "token").write_text(TOKEN)
        (self.folder / "simfed.toml").write_text(f"""
            [http]
            listen = '127.0.0.1:{self.http}'
            token_file = 'token'
            [rights]
            key_file = 'user.key'
            [[dis]]
            name = 'range'
            listen = '127.0.0.1:{self.dis}'
            accept = 'marking != "HIDDEN"'
        """)
        self.gateway = self.start_gateway()
        self.page = self.enterContext(self.browser.new_page(viewport={"width": 1400, "height": 900}))
        self.page.set_default_timeout(PATIENCE * 1000)
        errors: list[str] = []
        self.page.on("pageerror", lambda error: errors.append(error.message))
        self.page.on("console", lambda it: errors.append(it.text) if "Content Security" in it.text else None)
        self.addCleanup(lambda: self.assertEqual(errors, []))

    def start_gateway(self, config: str = "simfed.toml") -> subprocess.Popen[str]:
        command = [os.environ["SIMFED"], "run", config]
        gateway = self.enterContext(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True))
        self.addCleanup(gateway.kill)
        self.assertTrue(any(" INFO world " in line for line in gateway.stderr or []))
        return gateway

    def api(self, path: str, body: object = None) -> Any:
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{self.http}{path}", data, {"Authorization": f"Bearer {TOKEN}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def send(self, *pdus: bytes) -> None:
        self.simulator.sendto(b"".join(pdus), ("127.0.0.1", self.dis))

    def open(self, view: tuple[float, ...] = (), tokens: tuple[str, ...] = (TOKEN,)) -> None:
        self.page.goto(f"http://127.0.0.1:{self.http}/#{','.join(map(str, view))}")
        for token in tokens:
            self.page.get_by_label("Token", exact=True).fill(token)
            self.press("Connect")
            if token != TOKEN:
                expect(self.page.locator("dialog")).to_contain_text("does not accept")
        expect(self.page.locator("#connection")).to_have_text("Live")

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def panel(self, name: str, *texts: str) -> None:
        self.page.locator(f"[aria-controls={name}]").click()
        for text in texts:
            expect(self.page.locator(f"#{name}")).to_contain_text(text)

    def eventually(self, probe: Callable[[], object], wanted: object) -> None:
        deadline = time.monotonic() + PATIENCE
        while (found := probe()) != wanted and time.monotonic() < deadline:
            self.page.wait_for_timeout(200)
        self.assertEqual(found, wanted)

    def pixel_of(self, latitude: float, longitude: float, view: tuple[float, ...]) -> tuple[float, float]:
        box = self.page.locator("#symbols").bounding_box()
        assert box
        (x, y), (centre_x, centre_y) = mercator(latitude, longitude, view[2]), mercator(*view)
        return box["x"] + box["width"] / 2 + x - centre_x, box["y"] + box["height"] / 2 + y - centre_y

    def await_colours(self, view: tuple[float, ...], wanted: dict[tuple[float, float], tuple[int, int, int]]) -> None:
        def colours() -> object:
            picture = Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")
            pixels = {place: self.pixel_of(*place, view) for place in wanted}
            return {place: picture.getpixel((int(x), int(y))) for place, (x, y) in pixels.items()}

        self.eventually(colours, wanted)

    def test_entities_are_where_they_are_on_the_earth(self) -> None:
        self.open(MONTEREY, tokens=("wrong", TOKEN))
        expect(self.page.locator("#empty")).to_contain_text(f"simfed simulate --entities 100 --to 127.0.0.1:{self.dis}")
        tank, ship, jet = (36.65, -121.65), (36.75, -122.1), (36.85, -121.95)
        self.send(entity_state(1, *tank, 1, marking=MARKUP), entity_state(2, *ship, 2, 3), entity_state(3, *jet, 3, 2))
        self.await_colours(MONTEREY, {tank: BLUE, ship: RED, jet: GREEN, (36.75, -121.93): SEA, (36.55, -121.73): LAND})
        expect(self.page.locator("#empty")).to_be_hidden()

        # Zooming about the ship leaves it under the pointer, and a drag takes it along.
        x, y = self.pixel_of(*ship, MONTEREY)
        self.page.mouse.move(x, y)
        self.page.mouse.wheel(0, -300)
        self.page.mouse.down()
        self.page.mouse.move(x - 100, y - 50, steps=3)
        self.page.mouse.up()

        def view() -> tuple[float, ...]:
            return tuple(map(float, self.page.url.split("#")[1].split(",")))

        self.eventually(lambda: (view()[2], math.dist(self.pixel_of(*ship, view()), (x - 100, y - 50)) < 2), (11, True))
        self.await_colours(view(), {ship: RED})
        self.page.mouse.click(x - 100, y - 50)
        expect(self.page.locator("#inspector")).to_contain_text(re.compile("UNIT 2.*36.7500° N.*DIS simulator 1:2"))

        self.page.get_by_label("Search").fill("1:2:1")
        expect(self.page.locator("#entities .row b")).to_have_text([MARKUP])
        self.page.get_by_label("Search").press("Enter")
        expect(self.page.locator("#inspector h2 span")).to_have_text(MARKUP)
        expect(self.page.locator("img")).to_have_count(1)
        self.page.get_by_label("Search").fill("")
        for text, part, result in [("force == blue", "#filter-error", "not a value of force"), ("domain == air", "#legend", "^Neutral1$")]:
            self.page.get_by_label("Filter").fill(text)
            self.page.get_by_label("Filter").press("Enter")
            expect(self.page.locator(part)).to_have_text(re.compile(result))

    def test_the_panels_explain_the_traffic_and_the_page_outlives_the_gateway(self) -> None:
        self.send(entity_state(1, 36, -121, 1), entity_state(2, 36, -121, 1, marking="HIDDEN"))
        self.send(b"\x07\x01\x01\x01 no whole PDU")
        self.open()
        self.panel("bridges", "range", "accept filter 1", "malformed 1")
        self.panel("senders", f"127.0.0.1:{self.simulator.getsockname()[1]}")
        self.panel("findings", "bad-length")
        self.panel("federates", "console")
        self.panel("ownership", "DIS simulator 1:2")
        self.panel("sites", "no links to other sites")
        self.panel("why")
        self.page.get_by_label("Entity", exact=True).fill("hidden")
        self.press("Explain")
        expect(self.page.locator("#why-answer")).to_contain_text(re.compile("not in the world.*range.*filtered.*accept"))

        self.gateway.kill()
        self.gateway.wait()
        expect(self.page.locator("#connection")).to_have_text("Reconnecting")
        self.gateway = self.start_gateway()
        self.send(entity_state(7, 36, -121, 2))
        expect(self.page.locator("#entities .row b")).to_have_text(["UNIT 7"])

    def test_objects_and_codelets_are_edited(self) -> None:
        self.open()
        self.press("+ New")
        self.page.get_by_label("Name, if any").fill("jet")
        self.press("Create")
        self.page.locator(".attribute", has_text="ForceIdentifier").click()
        for value in ['"Pink"', '"Opposing"']:
            self.page.locator("textarea").fill(value)
            self.press("Save")
            if "Pink" in value:
                expect(self.page.locator("dialog .problem")).to_contain_text("ForceIdentifier")
        self.eventually(lambda: self.api("/api/objects/jet")["entity"]["force"], 2)

        self.press("Add codelet")
        self.page.get_by_label("Name, if any").fill("pilot")
        self.page.locator("textarea").fill("local a = 1\nerror('out of fuel')")
        self.press("Run")
        self.panel("codelets", "failed", "line 2: out of fuel")
        self.panel("tree")
        expect(self.page.locator("#tree .row")).to_have_text([re.compile("^NEW"), "pilotfault"])
        self.press("Edit")
        expect(self.page.locator("textarea")).to_have_value(re.compile("out of fuel"))
        self.page.locator("textarea").fill("host:move({ height = 4321 })\nprint('airborne')")
        self.press("Save and run")
        self.panel("codelets", "running", "airborne")
        self.eventually(lambda: self.api("/api/objects/jet")["entity"]["height"], 4321)

        self.press("Delete")
        self.page.locator("dialog button.primary").click()
        expect(self.page.locator("#tree .row")).to_have_count(1)

    def test_a_link_to_another_site_is_shown_as_it_comes_and_is_lost(self) -> None:
        link, far_dis = f"tcp/127.0.0.1:{free_port(socket.SOCK_STREAM)}", free_port(socket.SOCK_DGRAM)
        self.open(MONTEREY)
        with (self.folder / "simfed.toml").open("a") as config:
            config.write(f"[sites]\nsite = 'north'\nlisten = ['{link}']\ntimeout = '5m'")
        self.gateway.send_signal(signal.SIGHUP)
        self.panel("sites", "This is the site north. No other has been heard yet.")
        far = f"[sites]\nsite = 'south'\nconnect = ['{link}']\n[[dis]]\nlisten = '127.0.0.1:{far_dis}'"
        (self.folder / "south.toml").write_text(far)
        south, tank = self.start_gateway("south.toml"), (36.65, -121.65)
        self.simulator.sendto(entity_state(1, *tank, 1), ("127.0.0.1", far_dis))
        seconds, size = re.compile(r"^-?[\d.]+ m?s$"), re.compile(r"^[\d.]+ k?B$")
        cells: list[str | re.Pattern[str]] = ["south", re.compile("^up"), seconds, seconds, "0", "1", size, size]
        expect(self.page.locator("#sites td:nth-child(-n+8)")).to_have_text(cells)
        self.await_colours(MONTEREY, {tank: BLUE})

        south.kill()
        self.panel("sites", "stale")
        expect(self.page.locator("#sites-badge")).to_have_text("1")
        self.await_colours(MONTEREY, {tank: GREY})

    def test_an_entity_that_needs_no_updates_keeps_moving(self) -> None:
        self.page.clock.install()
        self.open(MONTEREY)
        entity = {"type": "1.2.225", "force": 1, "latitude": 36.6, "longitude": -122.1, "heading": 0, "speed": 1}
        self.api("/api/objects", {"entity": entity})
        self.await_colours(MONTEREY, {(36.6, -122.1): BLUE})
        self.page.clock.fast_forward("03:00:00")
        self.await_colours(MONTEREY, {(36.6 + 10_800 / 111_000, -122.1): BLUE})

    def test_a_long_integer_keeps_its_digits_through_an_edit(self) -> None:
        module = """<objectModel><objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Tally</name>
            <attribute><name>Count</name><dataType>HLAinteger64BE</dataType></attribute>
            </objectClass></objectClass></objects></objectModel>"""
        self.api("/api/modules", module.encode())
        self.api("/api/objects", {"class": "Tally", "name": "tally", "attributes": {"Count": 2**60 + 1}})
        self.open()
        self.panel("tree")
        self.page.locator("#tree .row").click()
        self.page.locator(".attribute", has_text=str(2**60 + 1)).click()
        expect(self.page.locator("textarea")).to_have_value(str(2**60 + 1))
        self.page.locator("textarea").fill(str(2**60 + 3))
        self.press("Save")
        self.eventually(lambda: self.api("/api/objects/tally")["attributes"]["Count"], 2**60 + 3)

    def test_twenty_thousand_entities_are_drawn(self) -> None:
        def place(index: int) -> tuple[float, float]:
            return 36.5 + index // 200 * 0.004, -122.4 + index % 200 * 0.005

        for start in range(0, 20_000, 400):
            self.send(*(entity_state(index + 1, *place(index), 1 + index // 10_000) for index in range(start, start + 400)))
            self.eventually(lambda: self.api("/api/bridges")["bridges"][0]["received"]["pdus"], start + 400)
        self.open(MONTEREY)
        expect(self.page.locator("#legend")).to_have_text("Friendly10,000Opposing10,000")
        self.await_colours(MONTEREY, {place(1120): BLUE, place(9_999): BLUE, place(10_000): RED, place(15_100): RED})


if __name__ == "__main__":
    unittest.main()
