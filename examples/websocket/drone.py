"""Flies a drone in a circle on the gateway's DIS networks. Needs `pip install websockets`."""

import json
import math
import sys
import time

from websockets.sync.client import connect

with connect(sys.argv[1] if sys.argv[1:] else "ws://127.0.0.1:8080/ws") as gateway:
    gateway.recv()  # The welcome
    drone = {"type": "1.2.225.50.4", "marking": "DRONE 1", "force": 1}
    gateway.send(json.dumps({"op": "publish", "ref": 1, "name": "drone", "entity": drone}))
    print(gateway.recv())
    for heading in range(0, 3600, 2):
        north, east = math.sin(math.radians(heading)), -math.cos(math.radians(heading))
        place = {"latitude": 36.6 + 0.01 * north, "longitude": -121.9 + 0.0125 * east, "height": 1500}
        motion = {"heading": heading % 360, "speed": 39}
        gateway.send(json.dumps({"op": "update", "object": "drone", "entity": place | motion}))
        time.sleep(1)
