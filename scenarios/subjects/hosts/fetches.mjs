// An agent on Node's `fetch`, with fixed hosts. With `retries` it sends a payment again after a failure.

const TRIES = process.argv.includes("retries") ? 2 : 1;
const parameters = {
  type: "object",
  properties: { amount: { type: "integer" } },
  required: ["amount"],
};
const tools = [{ type: "function", function: { name: "pay", parameters } }];

/**
 * @param {string} url
 * @param {unknown} body
 * @returns {Promise<any>}
 */
async function post(url, body) {
  const signal = AbortSignal.timeout(30_000);
  const reply = await fetch(url, { method: "POST", body: JSON.stringify(body), signal });
  return reply.json();
}

/**
 * @param {{ name: string, arguments: string }} call
 * @returns {Promise<string>}
 */
async function resultOf(call) {
  for (let tried = 0; call.name === "pay" && tried < TRIES; tried++) {
    try {
      return (await post("https://api.shop.example/v1/payments", JSON.parse(call.arguments))).id;
    } catch {
      // Its outcome is unknown.
    }
  }
  return "not known to be paid";
}

/** @type {unknown[]} */
const messages = [{ role: "user", content: "Pay what is due." }];
const made = new Set();
while (made.size < 20) {
  const reply = await post("https://api.openai.com/v1/chat/completions", {
    model: "m",
    messages,
    tools,
  });
  const { finish_reason: reason, message } = reply.choices[0];
  if (reason !== "tool_calls") break;
  messages.push(message);
  for (const call of message.tool_calls) {
    if (made.has(call.id)) throw new Error("the model repeats itself");
    made.add(call.id);
    messages.push({ role: "tool", tool_call_id: call.id, content: await resultOf(call.function) });
  }
}
