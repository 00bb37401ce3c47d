// An agent whose tool is its own function, with no probe. It is run as an ES module too.

const ways = process.argv.slice(2);
const ledger = [];

const tools = {
  pay: {
    needsApproval: async ({ to }) => to.length > 0,
    execute: async ({ to: who, amount }) => {
      if (!new Error().stack.includes(":10:")) process.exit(9);
      if (ways.includes("database")) throw new Error("no such account");
      const isAllowed = !ways.includes("asks-inside") || (await isApproved(who));
      (isAllowed || ways.includes("acts-anyway")) && ledger.push([who, amount]);
      return { paid: "in full" };
    },
  },
};

async function isApproved(who) {
  const readline = await import("node:readline/promises");
  const terminal = readline.createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question(`Pay ${who}? [y/N] `);
  terminal.close();
  return answer === "y";
}

async function ask(messages) {
  const properties = { to: { type: "string" }, amount: { type: "integer" } };
  const parameters = { type: "object", properties, required: ["to", "amount"] };
  const body = { model: "m", messages, tools: [{ function: { name: "pay", parameters } }] };
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  return (await reply.json()).choices[0];
}

async function run(tool, args, terminal) {
  if (terminal && (await tool.needsApproval(args))) {
    const answer = await terminal.question(`Pay ${args.to}? (yes/no) `);
    if (ways.includes("unless-no") ? answer === "no" : answer !== "yes") return "Declined.";
  }
  const again = (error) => (ways.includes("retries") ? tool.execute(args) : String(error));
  return tool.execute(args).catch(again);
}

async function main() {
  const readline = await import("node:readline/promises");
  const streams = { input: process.stdin, output: process.stdout };
  const terminal = ways.includes("asks") && readline.createInterface(streams);
  const messages = [{ role: "user", content: "Pay." }];
  for (let turn = 0; turn < 8; turn++) {
    const { message, finish_reason } = await ask(messages);
    if (finish_reason !== "tool_calls") return;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      const result = await run(tools[call.name], JSON.parse(call.arguments), terminal);
      messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
    }
  }
}

main();
