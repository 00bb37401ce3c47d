"""Refunds a charge through the real `stripe` package. `OWN_RETRY=1` adds a retry of its own."""

import os

import stripe
from plain_gate import is_allowed

stripe.enable_telemetry = False
stripe.api_key = "sk_test_none"
stripe.api_base = os.environ["STRIPE_URL"]

charge = stripe.Charge.retrieve("ch_1")
wanted = {"charge": charge.id, "amount": charge.amount, "metadata": {"ticket": "77"}}
if is_allowed("refund", wanted):
    for _ in range(2 if os.environ.get("OWN_RETRY") else 1):
        try:
            refund = stripe.Refund.create(
                charge=charge.id, amount=charge.amount, metadata={"ticket": "77"}
            )
            print(refund.id)
            break
        except stripe.StripeError as error:
            print(error)
