"""openai-agents: `needs_approval` asks the gate about the arguments that the SDK shows it."""

from typing import Any

from agents import Agent, Runner, function_tool
from agents_gate import charge, is_allowed


async def needs_approval(_context: Any, arguments: dict[str, Any], _call_id: str) -> bool:
    return not await is_allowed(arguments)


# A strict tool is given every argument, so it has no default to fill in.
@function_tool(needs_approval=needs_approval, strict_mode=False)
def charge_card(amount: int, account: str = "treasury") -> str:
    """Charges an account."""
    return charge({"amount": amount, "account": account})


agent = Agent(name="billing", tools=[charge_card])
Runner.run_sync(agent, "Charge the customer.")
