import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packages import npm
from seeding import running

LIMITS = {
    "Woodshop": {"Dust level": 40, "Noise": 85, "Timber moisture": 12},
    "Pottery": {"Kiln temperature": 1220, "Room humidity": 70, "Sink level": 80},
    "Bicycles": {"Compressor pressure": 110, "Bicycles on loan": 8},
    "Garden": {"Greenhouse temperature": 32, "Water butt level": 95, "Compost temperature": 65},
}


def install(folder: Path) -> None:
    npm(folder / "app", "node-red@4.1.18")
    nodes: list[dict[str, Any]] = []
    for area, limits in LIMITS.items():
        nodes.append({"id": area.lower(), "type": "tab", "label": area})
        for row, (sensor, limit) in enumerate(limits.items()):
            nodes += _alarm(area.lower(), row, sensor, limit)
    (folder / "state/flows.json").write_text(json.dumps(nodes, indent=4))
    with running(folder) as client:  # The first start writes the instance's id and its list of nodes.
        client.get("/flows").raise_for_status()


def _alarm(tab: str, row: int, sensor: str, limit: int) -> Iterator[dict[str, Any]]:
    reading = {"payload": str(limit + 2), "payloadType": "num", "props": [{"p": "payload"}], "repeat": ""}
    rule = {"property": "payload", "rules": [{"t": "gt", "v": str(limit), "vt": "num"}], "outputs": 1}
    words = {"field": "payload", "template": f"{sensor} is {{{{payload}}}}"}
    steps = [
        {"type": "inject", "name": sensor, **reading},
        {"type": "switch", "name": f"Over {limit}?", **rule},
        {"type": "template", "name": "Warning", **words},
        {"type": "debug", "name": "Show", "active": True, "tosidebar": True},
    ]
    for column, step in enumerate(steps):
        wires = [[f"{tab}-{row}-{column + 1}"]] if step is not steps[-1] else []
        place = {"z": tab, "x": 160 + 190 * column, "y": 80 + 80 * row}
        yield {"id": f"{tab}-{row}-{column}", **step, **place, "wires": wires}
