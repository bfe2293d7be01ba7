"""Ask a running `foreclick api` about two actions. Usage: python ask_over_http.py [ADDRESS]"""

import json
import os
import sys
from urllib.request import Request, urlopen

ADDRESS = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8377"
TREE = """RootWebArea 'Checkout', url='https://shop.example/checkout'
\t[11] link 'Returns', url='https://shop.example/returns'
\t[12] button 'Place order'"""

actions = ["click('11')", "click('12')"]
queries = [{"goal": "Read the returns policy", "axtree": TREE, "action": action} for action in actions]
headers = {"Content-Type": "application/json"}
if token := os.environ.get("FORECLICK_API_TOKEN"):
    headers["Authorization"] = f"Bearer {token}"

with urlopen(Request(f"{ADDRESS}/v1/predict", json.dumps({"queries": queries}).encode(), headers)) as reply:
    for action, result in zip(actions, json.load(reply)["results"], strict=True):
        print(action, result["error"] or result["prediction"])
        print(f"  writes: {result['writes']}, irreversible: {result['irreversible']}. {result['reason']}")
