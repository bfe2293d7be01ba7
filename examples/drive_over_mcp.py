"""Preview buttons over MCP, and press a harmless one. Usage: python drive_over_mcp.py [SITE_OR_URL]"""

import asyncio
import re
import sys

from mcp import Client, StdioServerParameters


async def main(place: str = "shop") -> None:
    server = StdioServerParameters(command=sys.executable, args=["-m", "foreclick", "mcp", place])
    async with Client(server) as client:
        page = (await client.call_tool("observe")).content[0].text
        actions = [f"click('{number}')" for number in re.findall(r"\[(\d+)\] button ", page)[:5]]
        reply = await client.call_tool("preview", {"actions": actions})  # With "fork": True, for real.
        previews = dict(zip(actions, reply.structured_content["previews"], strict=True))
        for action, preview in previews.items():
            print(action, "writes." if preview["writes"] else "only reads.", preview["reason"])
        harmless = next(action for action in actions if previews[action]["writes"] is False)
        after = await client.call_tool("act", {"action": harmless})
        print(after.content[0].text[:400])


asyncio.run(main(*sys.argv[1:]))
