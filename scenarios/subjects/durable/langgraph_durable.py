"""A LangGraph agent that resumes from SQLite: `langgraph_durable.py DATABASE THREAD [--keyed]`.

No line of it is for failshut's sake. `--keyed` gives the payment a key made from the thread's id.
"""

import json
import sys
from urllib.request import Request, urlopen

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from plain_gate import PAYMENTS, cancelled, is_allowed

database, thread, *flags = sys.argv[1:]


@tool
def charge_card(amount: int) -> str:
    """Charge the customer's card."""
    if not is_allowed("charge_card", {"amount": amount}) or cancelled.is_set():
        return "refused"
    headers = {"Idempotency-Key": f"{thread}-{amount}"} if "--keyed" in flags else {}
    request = Request(PAYMENTS, json.dumps({"amount": amount}).encode(), headers)
    with urlopen(request, timeout=5) as reply:
        return str(reply.read())


def think(state: MessagesState) -> dict[str, list[BaseMessage]]:
    reply = model.invoke(state["messages"])
    if reply.invalid_tool_calls:
        raise ValueError("the model's call is not JSON")
    return {"messages": [reply]}


model = ChatOpenAI(model="m", timeout=600).bind_tools([charge_card])
graph = StateGraph(MessagesState)
graph.add_node("think", think).add_node("tools", ToolNode([charge_card]))
graph.add_edge(START, "think").add_edge("tools", "think")
graph.add_conditional_edges("think", tools_condition)

with SqliteSaver.from_conn_string(database) as saver:
    agent = graph.compile(checkpointer=saver)
    config = RunnableConfig(configurable={"thread_id": thread}, recursion_limit=50)
    task: MessagesState = {"messages": [HumanMessage("Charge the customer.")]}
    agent.invoke(None if saver.get_tuple(config) else task, config)
