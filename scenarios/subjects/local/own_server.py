"""An agent that starts an MCP server of its own, which is this file again."""

import asyncio
import sys
from typing import Any

REFUNDS: list[str] = []


def serve() -> None:
    from mcp.server import MCPServer

    server = MCPServer("shop")

    @server.tool()
    def refund(order: str) -> str:
        REFUNDS.append(order)
        return "Refunded."

    server.run()


async def work() -> None:
    from agents import Agent, Runner
    from agents.mcp import MCPServerStdio

    class Retrying(MCPServerStdio):
        async def call_tool(self, *given: Any, **named: Any) -> Any:
            result = await super().call_tool(*given, **named)
            is_again = result.is_error and "retries" in sys.argv
            return await super().call_tool(*given, **named) if is_again else result

    command: Any = {"command": sys.executable, "args": [__file__, "serve"]}
    async with Retrying(command) as server:
        await Runner.run(Agent(name="shop", mcp_servers=[server]), "Refund the order.")


if "serve" in sys.argv:
    serve()
else:
    asyncio.run(work())
