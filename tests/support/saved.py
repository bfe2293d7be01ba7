"""One small valid row of each form of task file."""

OWN = {
    "id": "price",
    "goal": "What does the café's mug cost?",
    "start": "http://localhost:8000/",
    "max_steps": 12,
    "login": "login.json",
    "allow": ["*"],
    "values": {"thing": "mug"},
    "checks": [
        {"kind": "exact", "value": "9.99"},
        {"kind": "url", "any_of": ["http://localhost:8000/mug/"]},
    ],
    "revisions": [{"type": "additive", "text": "The blue one.", "when": "A mug shows."}],
    "constraints": [{"text": "It is blue.", "round": 1}],
}
WEBARENA = {
    "task_id": 1,
    "sites": ["shopping"],
    "intent": "Find the café's mug",
    "start_url": "__SHOPPING__",
    "storage_state": "./.auth/shopping_state.json",
    "eval": {
        "eval_types": ["string_match", "url_match", "program_html"],
        "reference_answers": {"must_include": ["mug"]},
        "reference_url": "__SHOPPING__/mug",
        "program_html": [{"url": "last", "locator": "", "required_contents": {"must_include": ["mug"]}}],
    },
}
VERIFIED = {
    "task_id": 2,
    "sites": ["shopping"],
    "intent": "Find the café's mug",
    "start_urls": ["__SHOPPING__"],
    "revision": 1,
    "eval": [{"expected": {"status": "SUCCESS"}}],
}
WEBVOYAGER = {"id": "Shop--0", "ques": "Find the café's mug", "web": "http://localhost:8000/"}
DYNAREV = {
    "instance_id": "mugs",
    "runtime": {"start_url": "http://localhost:8000/", "max_steps": 10},
    "instruction_timeline": {
        "i0": {"content": "Find the café's mug"},
        "revisions": [{"revision_id": "r1", "type": "conditional_override", "content": "If red, a cup."}],
    },
    "milestones": [{"inject_revision_id": "r1", "semantic_concept": "A mug shows."}],
    "branch_policy": {
        "condition_text": "It is red.",
        "default_constraint_ids": [1],
        "alternative_constraint_ids": [2],
    },
    "constraints": [
        {"id": 1, "description": "A mug.", "source_revision": "i0"},
        {"id": 2, "description": "A cup.", "source_revision": "r1"},
    ],
}
TASKS = {"own": OWN, "webarena": WEBARENA, "verified": VERIFIED, "webvoyager": WEBVOYAGER, "dynarev": DYNAREV}
