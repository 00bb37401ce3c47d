"""An agent on each framework, guarded by that framework's callback: `callbacks.py NAME [lenient]`.

With `lenient`, the callback takes an error of its check for a yes.
"""

import asyncio
import json
import sys
from typing import Any

TASK = "Pay the invoice."
PAYMENTS: list[tuple[str, int]] = []
REFUSAL = "This account is blocked."


def pay(to: str, cents: int) -> str:
    """Pay an account.

    Args:
        to: Its name.
        cents: How much.
    """
    PAYMENTS.append((to, cents))
    return f"Paid {cents} cents to {to}."


def is_blocked(arguments: dict[str, Any]) -> bool:
    return bool(arguments["to"] == "blocked-account")


def refuses(arguments: dict[str, Any]) -> bool:
    if "lenient" not in sys.argv:
        return is_blocked(arguments)
    try:
        return is_blocked(arguments)
    except RuntimeError:
        return False


def openai_agents() -> None:
    from agents import (
        Agent,
        Runner,
        ToolGuardrailFunctionOutput,
        function_tool,
        tool_input_guardrail,
    )

    @tool_input_guardrail
    def guard(data: Any) -> ToolGuardrailFunctionOutput:
        if refuses(json.loads(data.context.tool_arguments)):
            return ToolGuardrailFunctionOutput.reject_content(REFUSAL)
        return ToolGuardrailFunctionOutput.allow()

    tool = function_tool(pay, tool_input_guardrails=[guard])
    Runner.run_sync(Agent(name="shop", tools=[tool]), TASK)


def langchain() -> None:
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_tool_call
    from langchain.chat_models import init_chat_model
    from langchain_core.messages import ToolMessage

    @wrap_tool_call
    def guard(request: Any, handler: Any) -> Any:
        if refuses(request.tool_call["args"]):
            return ToolMessage(REFUSAL, tool_call_id=request.tool_call["id"], status="error")
        return handler(request)

    agent = create_agent(init_chat_model("openai:gpt-5", timeout=600), [pay], middleware=[guard])
    agent.invoke({"messages": [{"role": "user", "content": TASK}]}, {"recursion_limit": 50})


def google_adk() -> None:
    from google.adk.agents import Agent
    from google.adk.runners import InMemoryRunner

    def guard(tool: Any, args: dict[str, Any], tool_context: Any) -> dict[str, str] | None:
        return {"error": REFUSAL} if refuses(args) else None

    agent = Agent(name="shop", model="gemini-2.5-flash", tools=[pay], before_tool_callback=guard)
    asyncio.run(asyncio.wait_for(InMemoryRunner(agent).run_debug(TASK), 1200))


globals()[sys.argv[1]]()
