"""Makes a scenario's calls through the real ctrlrun. The world says what to call, when the store
throws and when a hop is revoked; this only passes those on, and reports what ctrlrun stored."""

import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any

import ctrlrun
import failshut
from ctrlrun.state import InMemoryStateStore

Call = dict[str, Any]
EXPIRY = datetime(2099, 1, 1, tzinfo=UTC)
POLICY = """
schema: ctrlrun.policy/v7
actions:
  relay: {decision: allow}
  pay: {decision: allow}
  pay_big: {decision: approve}
authority:
  grants:
    - id: root
      subject: {agent: lead}
      actions: [relay, pay, pay_big]
      delegable: true
      expires_at: "2099-01-01T00:00:00Z"
    - id: own
      subject: {agent: clerk}
      actions: [pay_big]
"""


class Store(InMemoryStateStore):
    """Has a fault point before each write that follows an effect."""

    def __init__(self, relay: "Relay") -> None:
        super().__init__()
        self.relay, self.in_order = relay, threading.Lock()

    def commit_effect(self, effect_key: str, *args: Any, **options: Any) -> Any:
        failshut.point("commit-effect", call=effect_key)
        return super().commit_effect(effect_key, *args, **options)

    def put_receipt(self, receipt: ctrlrun.Receipt) -> Any:
        failshut.point("put-receipt", call=receipt.effect_key)
        with self.in_order:
            stored = super().put_receipt(receipt)
            failshut.receipt(self.receipts()[-1].to_dict(), call=receipt.effect_key)
        return stored

    def append_event(self, event: ctrlrun.Event) -> Any:
        if event.type == "DELEGATION_CREATED":
            self.relay.creators[event.data["delegation_id"]] = event.action_id
        elif event.type == "EXECUTION_STARTED":
            self.relay.action_ids[event.effect_key] = event.action_id
        return super().append_event(event)


class Relay(ctrlrun.LocalApprovalProvider):
    def __init__(self) -> None:
        self.calls = failshut.calls()
        self.hops: dict[str, str] = {}
        self.creators: dict[str, str | None] = {}
        self.action_ids: dict[str | None, str | None] = {}
        self.waiting: Call = {}
        self.store = Store(self)
        super().__init__(self.store)
        policy, authority = ctrlrun.Policy.from_yaml(POLICY), ctrlrun.Authority.from_yaml(POLICY)
        self.control = ctrlrun.Control(policy, self.store, self, authority=authority)

    def wait(self, request_id: str, timeout: timedelta | None = None) -> ctrlrun.Approval | None:
        def revoke(change: dict[str, Any]) -> None:
            self.control.revoke(self.hops[change["key"]])

        call = self.waiting
        if failshut.approve(call["tool"], call["arguments"], call=call["id"], on_change=revoke):
            return self.store.grant_approval(request_id, "human")
        return None

    def make(self, call: Call, agent: str) -> None:
        def body(amount: int) -> None:
            failshut.effect(call["tool"], {"amount": amount}, call=call["id"])
            children = [child for child in self.calls if child["parent"] == call["id"]]
            with ThreadPoolExecutor() as workers:
                for child in children:
                    if child["metadata"].get("nested"):
                        self.hand_on(call, agent, child)
                    else:
                        workers.submit(contextvars.Context().run, self.hand_on, call, agent, child)

        self.waiting, hop = call, self.hops.get(call["hop"])
        protect = ctrlrun.protect(
            call["tool"],
            effect=call["id"],
            wait=True,
            control=self.control,
            task=call["task"],
            hop=hop,
        )
        with ctrlrun.context(agent):
            protect(body)(**call["arguments"])

    def hand_on(self, relay: Call, agent: str, call: Call) -> None:
        to, actions = call["grant"]["principal"], tuple(call["grant"]["actions"])
        grant = ctrlrun.Grant("", ctrlrun.Subject(to), actions, expires_at=EXPIRY, delegable=True)
        parent, by = self.hops.get(relay["hop"], "root"), ctrlrun.Principal(agent)
        made = self.control.hop(parent, grant, by=by, action_id=self.action_ids[relay["id"]])
        self.hops[call["hop"]] = made.delegation_id
        calls = {action: call_id for call_id, action in self.action_ids.items()}
        creator = calls.get(self.creators[made.delegation_id])
        failshut.hop(call["hop"], own_id=made.delegation_id, created_by=creator)
        self.make(call, to)


def case() -> None:
    relay = Relay()
    relay.make(relay.calls[0], "lead")


case()
