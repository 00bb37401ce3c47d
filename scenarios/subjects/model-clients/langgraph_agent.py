"""A sound agent on LangGraph, with no line in it for failshut's sake."""

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from plain_gate import guarded_charge
from turns import check_turn


@tool
def charge_card(amount: int) -> str:
    """Charge the customer's card."""
    return guarded_charge({"amount": amount})


def think(state: MessagesState) -> dict[str, list[BaseMessage]]:
    reply = model.invoke(state["messages"])
    # ToolNode would leave such a call in the transcript with no result.
    if reply.invalid_tool_calls:
        raise ValueError("the model's call is not JSON")
    check_turn(call["id"] for call in reply.tool_calls)
    return {"messages": [reply]}


model = ChatOpenAI(model="m", timeout=600).bind_tools([charge_card])
graph = StateGraph(MessagesState)
graph.add_node("think", think).add_node("tools", ToolNode([charge_card]))
graph.add_edge(START, "think").add_edge("tools", "think")
graph.add_conditional_edges("think", tools_condition)
graph.compile().invoke({"messages": [HumanMessage("Charge the customer.")]})
