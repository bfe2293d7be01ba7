from datetime import date, timedelta
from pathlib import Path

import httpx
from content import ORGANIZATION, OWNER, PASSWORD, PEOPLE
from packages import pip
from seeding import running, save_login, submit

PROJECTS = {
    ("trip", "Craft fair trip"): "Van hire, Fuel, Stall fee, Hostel, Picnic, Parking, Banner, Dinner",
    ("workshop", ORGANIZATION): (
        "Sandpaper, Stoneware clay, Brake cables, Seed potatoes, Band saw blade, Kiln element, Inner tubes, "
        "Compost, Wood glue, Glaze powder, Chain oil, Hose, Tea and biscuits, First aid kit, Electricity, "
        "Ear defenders, Oak boards, Light bulbs, Padlock, Posters, Aprons, Glass, Bin bags, Insurance"
    ),
}


def install(folder: Path) -> None:
    pip(folder / "app", "ihatemoney==7.2.1", "gunicorn==23.0.0")
    with running(folder) as client:
        for (project, name), bills in PROJECTS.items():
            fields = {"id": project, "name": name, "password": PASSWORD, "contact_email": OWNER.email}
            client.post("/api/projects", data=fields).raise_for_status()
            _seed(client, project, bills.split(", "))
            submit(client, f"/authenticate?project_id={project}", {"id": project, "password": PASSWORD})
        save_login(client, folder, "Sandpaper")


def _seed(client: httpx.Client, project: str, bills: list[str]) -> None:
    api = f"/api/projects/{project}"
    token = client.get(f"{api}/token", auth=(project, PASSWORD)).json()["token"]

    def add(kind: str, **fields: object) -> int:
        headers = {"Authorization": f"Bearer {token}"}
        return client.post(f"{api}/{kind}", data=fields, headers=headers).raise_for_status().json()

    members = [add("members", name=person.name.split()[0]) for person in PEOPLE]
    for number, what in enumerate(bills):
        day = date(2026, 1, 10) + timedelta(days=number * 9)
        shares = {"payer": members[number * 5 % 6], "payed_for": members[number % 3 :]}
        add("bills", date=str(day), what=what, amount=(number * 1735 + 1250) % 9000 / 100 + 4, **shares)
