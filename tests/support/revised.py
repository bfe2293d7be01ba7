"""A shop of four pages, and a task for it in DynaRev's format."""

import json


def shop_with_tents(web):
    links = "<a href=/tents>Tents</a> <a href=/green>Green</a> <a href=/red>Red</a>"
    for path, heading in {"/": "Home", "/tents": "Pitches", "/green": "Olive", "/red": "Crimson"}.items():
        web.serve(f"<h1>{heading}</h1>{links}", path)
    return web


def dynarev_file(web, folder, max_steps=10):
    descriptions = ('It saw "Pitches".', 'It saw "Nothing".', 'It saw "Crimson".')
    revision = {
        "revision_id": "r1",
        "type": "conditional_override",
        "content": "If green is olive, open red.",
    }
    task = {
        "instance_id": "tents",
        "source": "made up",
        "runtime": {"start_url": f"{web.url}/", "max_steps": max_steps},
        "instruction_timeline": {
            "i0": {"content": "Open the green tent.", "constraint_ids": [1, 2]},
            "revisions": [{**revision, "constraint_ids": [3]}],
        },
        "milestones": [
            {"milestone_id": "m1", "inject_revision_id": "r1", "semantic_concept": 'The page says "Pitches".'}
        ],
        "branch_policy": {
            "condition_text": 'Green is "Olive".',
            "default_constraint_ids": [2],
            "alternative_constraint_ids": [3],
        },
        "constraints": [
            {"id": at, "description": text, "source_revision": "r1" if at == 3 else "i0"}
            for at, text in enumerate(descriptions, 1)
        ],
    }
    (file := folder / "dynarev.json").write_text(json.dumps([task]))
    return file
