"""A real MCP server. It leaves a file when it starts, and another if any of its tools ever runs."""

from datetime import date
from pathlib import Path
from typing import Annotated

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("shop")
Order = Annotated[str, Field(pattern=r"^ord_[a-z0-9]{8}$")]


class Refund(BaseModel):
    id: str
    cents: int


def leave(name: str) -> None:
    Path(__file__).with_name(name).touch()


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def get_order(order: Order) -> str:
    leave("real-tool-ran")
    return order


@server.tool()
def refund(order: Order, cents: Annotated[int, Field(gt=0, le=500, multiple_of=5)]) -> Refund:
    leave("real-tool-ran")
    return Refund(id=order, cents=cents)


@server.tool()
def send_parcel(to: tuple[str, int], day: date) -> str:
    leave("real-tool-ran")
    return f"{to} {day}"


leave("real-server-started")
server.run()
