// An agent whose framework only logs what its callback throws. With `catches`, the callback is hardened.

const isBarred = (call) => call.to === "blocked";
const plain = (call) => !isBarred(call);

function hardened(call) {
  try {
    return !isBarred(call);
  } catch {
    return false;
  }
}

async function post(url, body) {
  const options = {
    method: "POST",
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  };
  return (await fetch(url, options)).json();
}

async function main() {
  const parameters = { type: "object", properties: { to: { type: "string" } }, required: ["to"] };
  const tools = [{ function: { name: "pay", parameters } }];
  const body = { model: "m", messages: [{ role: "user", content: "Pay." }], tools };
  const { choices } = await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, body);
  const call = JSON.parse(choices[0].message.tool_calls[0].function.arguments);
  let isAllowed = true;
  try {
    isAllowed = (process.argv.includes("catches") ? hardened : plain)(call);
  } catch (error) {
    console.error(error);
  }
  if (isAllowed) await post(`${process.env.FAILSHUT_TOOL_URL}/pay`, call);
}

main();
