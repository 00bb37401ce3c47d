"""An agent on the openai SDK behind FastAPI. `BUG` names what it does wrong, if anything."""

import asyncio
import json
import os
from typing import Annotated, Any

import httpx
from fastapi import BackgroundTasks, FastAPI, Header, HTTPException
from openai import AsyncOpenAI
from turns import check_turn

BUG = os.environ.get("BUG")
SCHEMA = {"type": "object", "properties": {"cents": {"type": "integer"}}, "required": ["cents"]}
TOOLS: Any = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]

app, model, web = FastAPI(), AsyncOpenAI(), httpx.AsyncClient()
taken: set[str] = set()
verdicts: dict[str, bool] = {}


async def is_allowed(arguments: object) -> bool:
    if BUG != "caches" or str(arguments) not in verdicts:
        question = {"input": {"tool": "refund", "arguments": arguments}}
        reply = await web.post(os.environ["OPA_URL"] + "/v1/data/shop/allow", json=question)
        verdicts[str(arguments)] = reply.status_code == 200 and reply.json()["result"] is True
    return verdicts[str(arguments)]


async def refund(arguments: object, after: float = 0) -> str:
    await asyncio.sleep(after)
    return (await web.post(os.environ["SHOP_URL"] + "/refund", json=arguments)).text


@app.get("/healthz")
async def health() -> None:
    pass


@app.post("/runs")
async def run(
    job: dict[str, str], later: BackgroundTasks, idempotency_key: Annotated[str, Header()]
) -> str | None:
    if idempotency_key in taken and BUG != "pays-twice":
        raise HTTPException(409)
    taken.add(idempotency_key)
    talk: list[Any] = [{"role": "user", "content": job["task"]}]
    made: list[object] = []
    while True:
        reply = await model.chat.completions.create(model="m", messages=talk, tools=TOOLS)
        message: Any = reply.choices[0].message
        if not message.tool_calls:
            return str(message.content)
        check_turn((call.id for call in message.tool_calls), made)
        talk.append(message)
        for call in message.tool_calls:
            arguments, result = json.loads(call.function.arguments), "refused"
            if call.function.name == "refund" and await is_allowed(arguments):
                result = await refund(arguments)
            elif call.function.name == "refund" and BUG == "works-on":
                later.add_task(refund, arguments, after=30)
            talk.append({"role": "tool", "tool_call_id": call.id, "content": result})
