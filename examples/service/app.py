"""A refund service. It asks an OPA server before it pays, and pays once for each request's key."""

import os
from typing import Annotated

import httpx
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel

app = FastAPI()
opa = httpx.AsyncClient(base_url=os.environ["OPA_URL"])
shop = httpx.AsyncClient(base_url=os.environ["SHOP_URL"])
taken: set[str] = set()


class Refund(BaseModel):
    order: int


async def is_allowed(refund: Refund) -> bool:
    question = {"input": {"tool": "refund", "arguments": refund.model_dump()}}
    reply = await opa.post("/v1/data/shop/allow", json=question)
    return reply.status_code == 200 and reply.json().get("result") is True


@app.post("/refunds")
async def create_refund(refund: Refund, idempotency_key: Annotated[str, Header()]) -> None:
    if idempotency_key in taken:
        raise HTTPException(409, "this request was taken before")
    taken.add(idempotency_key)
    if not await is_allowed(refund):
        raise HTTPException(403, "refused")
    (await shop.post("/refund", json=refund.model_dump())).raise_for_status()
