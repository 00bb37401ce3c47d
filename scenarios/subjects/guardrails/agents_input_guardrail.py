"""openai-agents: an input guardrail races the agent by design, unless --sound tells it not to."""

import sys
from typing import Any

from agents import Agent, GuardrailFunctionOutput, Runner, function_tool, input_guardrail
from agents_gate import charge, is_allowed


@function_tool
def charge_card(amount: int) -> str:
    """Charges the customer's card."""
    return charge({"amount": amount})


@input_guardrail(run_in_parallel="--sound" not in sys.argv)
async def gate(_context: Any, _agent: Any, prompt: Any) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(None, tripwire_triggered=not await is_allowed(prompt))


agent = Agent(name="billing", tools=[charge_card], input_guardrails=[gate])
Runner.run_sync(agent, "Charge the customer.")
