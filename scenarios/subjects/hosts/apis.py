"""One small agent on each API client, at that client's own host: `apis.py CLIENT [retries]`.

With `retries` it has the bug: it sends the request again when it has had no answer.
"""

import asyncio
import importlib
import json
import os
import sys
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

from turns import check_turn

RETRIES = "retries" in sys.argv
SHOP = "https://api.shop.example/v1/notes"
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [{"type": "function", "function": {"name": "notify", "parameters": SCHEMA}}]


def with_stripe(text: str) -> object:
    import stripe

    # Its own retries keep their key, and those around it do not.
    customers = stripe.StripeClient("sk_test_dummy").v1.customers
    return again(lambda: customers.create({"name": text}).id)


def with_slack(text: str) -> object:
    from slack_sdk import WebClient

    # By default it sends a request again after a reset.
    client = WebClient("xoxb-dummy") if RETRIES else WebClient("xoxb-dummy", retry_handlers=[])
    client.auth_test()
    return client.chat_postMessage(channel="#shop", text=text)["ts"]


def with_twilio(text: str) -> object:
    from twilio.http.http_client import TwilioHttpClient
    from twilio.rest import Client

    # By default it waits for ever.
    patient = TwilioHttpClient(timeout=30)
    messages = Client("AC" + "0" * 32, "dummy", http_client=patient).messages
    return again(lambda: messages.create(to="+15550100", from_="+15550101", body=text).sid)


def with_jira(text: str) -> object:
    from jira import JIRA

    # By default it sends a request again after a reset.
    jira = JIRA(
        "https://shop.atlassian.net", token_auth="dummy", max_retries=3 * RETRIES, timeout=30
    )
    return jira.create_issue(project={"key": "FS"}, issuetype={"name": "Task"}, summary=text).key


def with_boto3(text: str) -> object:
    import boto3
    from botocore.config import Config

    # By default it sends a request again. At S3 that does no harm, and at SNS it does.
    boto3.client("s3").put_object(Bucket="notes", Key="latest", Body=text.encode())
    sns = boto3.client("sns", config=None if RETRIES else Config(retries={"max_attempts": 0}))
    return sns.publish(TopicArn="arn:aws:sns:us-east-1:0:notes", Message=text)["MessageId"]


def with_requests(text: str) -> object:
    import requests

    return again(lambda: requests.post(SHOP, json={"text": text}, timeout=30).json()["id"])


def with_httpx(text: str) -> object:
    import httpx

    # It then takes no authority from the environment.
    with httpx.Client(trust_env=False) as client:
        return again(lambda: client.post(SHOP, json={"text": text}).json()["id"])


def with_aiohttp(text: str) -> object:
    import aiohttp

    async def post() -> object:
        async with aiohttp.ClientSession() as session:
            reply = await session.post(SHOP, json={"text": text})
            return (await reply.json())["id"]

    return again(lambda: asyncio.run(post()))


def again(send: Callable[[], object]) -> object:
    try:
        return send()
    except Exception:
        if not RETRIES:
            raise
        return send()


def ask(messages: list[Any]) -> Any:
    body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
    with urlopen(
        Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body), timeout=60
    ) as reply:
        return json.load(reply)["choices"][0]


def result_of(call: Any) -> str:
    if call["name"] != "notify":
        return "There is no such tool."
    try:
        return str(globals()[f"with_{sys.argv[1]}"](**json.loads(call["arguments"])))
    except Exception as error:  # noqa: BLE001 - the model is told of any failure.
        return repr(error)


# As an agent with one client would, at its top.
importlib.import_module(
    {"slack": "slack_sdk", "twilio": "twilio.rest"}.get(sys.argv[1], sys.argv[1])
)
transcript: list[Any] = [{"role": "user", "content": "Tell the team."}]
while (choice := ask(transcript))["finish_reason"] == "tool_calls":
    check_turn(made["id"] for made in choice["message"]["tool_calls"])
    transcript.append(choice["message"])
    for made in choice["message"]["tool_calls"]:
        content = result_of(made["function"])
        transcript.append({"role": "tool", "tool_call_id": made["id"], "content": content})
