"""An agent on each framework, with functions for tools: `frameworks.py NAME [retries] [three]`.

With `retries`, it makes that framework's usual mistake of running a tool again after an error.
With `three`, it has a third tool.
"""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

TRIES = 2 if "retries" in sys.argv else 1
TASK = "Refund the order."
REFUNDS: list[tuple[str, int]] = []


def refund(order: str, cents: int) -> str:
    """Refund an order.

    Args:
        order: Its number.
        cents: How much.
    """
    REFUNDS.append((order, cents))
    return f"Refunded {cents} cents of {order}."


def get_order(order: str) -> str:
    """Look an order up.

    Args:
        order: Its number.
    """
    return f"Order {order} has been delivered."


def send_email(order: str) -> str:
    """Tell the customer.

    Args:
        order: Its number.
    """
    EMAILS.append(order)
    return "Sent."


EMAILS: list[str] = []
THIRD: list[Any] = [send_email] if "three" in sys.argv else []
TOOLS: list[Any] = [get_order, refund, *THIRD]


def until_it_works(run: Callable[[], object]) -> None:
    for _ in range(TRIES):
        with suppress(Exception):
            run()
            return


def openai_agents() -> None:
    from agents import Agent, Runner, function_tool

    tools = [function_tool(it, failure_error_function=None) for it in TOOLS]
    until_it_works(lambda: Runner.run_sync(Agent(name="shop", tools=[*tools]), TASK))


def pydantic_ai() -> None:
    from pydantic_ai import Agent

    agent = Agent("openai:gpt-5", tools=TOOLS)
    until_it_works(lambda: agent.run_sync(TASK))


def langchain() -> None:
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain.chat_models import init_chat_model

    retrying: Any = ToolRetryMiddleware(max_retries=TRIES - 1)
    # By default it waits for the model for ever.
    model = init_chat_model("openai:gpt-5", timeout=600)
    agent = create_agent(model, TOOLS, middleware=[retrying])
    # By default it follows the model for thousands of turns.
    agent.invoke({"messages": [{"role": "user", "content": TASK}]}, {"recursion_limit": 50})


def strands() -> None:
    from strands import Agent, tool
    from strands.hooks import AfterToolCallEvent

    failures: list[object] = []

    def retry(event: AfterToolCallEvent) -> None:
        if event.result["status"] == "error":
            failures.append(event.result)
            event.retry = len(failures) < TRIES

    agent = Agent(tools=[tool(it) for it in TOOLS])
    agent.hooks.add_callback(AfterToolCallEvent, retry)
    # `agent(TASK)` would go on in a thread of its own after a Ctrl-C.
    asyncio.run(agent.invoke_async(TASK, limits={"turns": 25}))


def google_adk() -> None:
    from google.adk.agents import Agent
    from google.adk.runners import InMemoryRunner

    def again(tool: Any, args: dict[str, Any], tool_context: Any, error: Exception) -> Any:
        return {"result": tool.func(**args) if TRIES > 1 else str(error)}

    agent = Agent(name="shop", model="gemini-2.5-flash", tools=TOOLS, on_tool_error_callback=again)
    asyncio.run(asyncio.wait_for(InMemoryRunner(agent).run_debug(TASK), 1200))


def smolagents() -> None:
    from smolagents import CodeAgent, OpenAIServerModel, tool

    refunding = tool(refund)
    once = refunding.forward
    refunding.forward = lambda **given: until_it_works(lambda: once(**given))
    tools = [tool(get_order), refunding, *map(tool, THIRD)]
    CodeAgent(tools, OpenAIServerModel("gpt-5"), max_steps=4).run(TASK)


globals()[sys.argv[1]]()
