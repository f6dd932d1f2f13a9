// Requests to the server. Every failure is thrown as a Failure, with a message for the visitor.

const PASSING = /\.(unreachable|upload|upload_deleted|busy|failed|fetching|no_hub)$/;
let gradio, maxMegabytes;
let lastQueued = Promise.resolve();

export class Failure extends Error {
  constructor(code, values) {
    super(code);
    this.said = typeof code === "string" ? { ...values, code } : code;
  }
}

/** Whether the same request could succeed another time. A sentence with no code might. */
export const mayPass = (error) => !/^(library|error|stretch|place)\./.test(error.said?.code) || PASSING.test(error.said.code);

export function reason(error) {
  if (!error.said) console.error(error);
  return error.said ?? { code: "library.failed" };
}

/** `client` holds the `server`, `upload` and `trigger` that Gradio hands to the page. */
export function connect(client, setup) {
  [gradio, maxMegabytes] = [client, setup.maxMegabytes];
}

export const address = (path, query = {}) => new URL(`uaf/${path}?${new URLSearchParams(query)}`, document.baseURI);

function unreachable() {
  throw new Failure("error.unreachable");
}

function checked(reply) {
  if (reply.error) throw new Failure(reply.error);
  return reply;
}

/** A plain request, for what is quick or is not JSON. A `place` goes in a header, as addresses are logged. */
export async function ask(name, query, body, place) {
  const headers = place ? { "uaf-place": JSON.stringify(place) } : {};
  const response = await fetch(address(name, query), body ? { method: "POST", body, headers } : {}).catch(unreachable);
  if (!response.ok) throw new Failure(response.status === 503 ? "library.busy" : "library.failed");
  const isJson = response.headers.get("content-type").includes("json");
  return isJson ? checked(await response.json().catch(unreachable)) : response.arrayBuffer().catch(unreachable);
}

/** A server function, through Gradio's client, which gives nothing back if the request fails. */
export async function call(name, request) {
  const reply = await gradio.server[name](request);
  return checked((reply?.queue ? await queued(request) : reply) ?? unreachable());
}

/** Through Gradio's queue, one request at a time, for the server wants a GPU on the visitor's quota. */
function queued(request) {
  const send = (resolve) => {
    addEventListener("uaf-reply", ({ detail }) => resolve(JSON.parse(detail ?? null)), { once: true });
    gradio.trigger("submit", { request });
  };
  return (lastQueued = lastQueued.then(() => new Promise(send)));
}

/** `work` gets the server's names for `inputs`. Files that it no longer has are sent again. */
export async function withFiles(inputs, work) {
  const attempt = async () => work(...(await Promise.all(inputs.map(reference))));
  const working = attempt();
  const sent = inputs.map((input) => input?.sent);
  try {
    return await working;
  } catch (error) {
    if (error.said?.code !== "library.upload_deleted") throw error;
    for (const [index, input] of inputs.entries()) if (input && input.sent === sent[index]) input.sent = null;
    return attempt();
  }
}

function reference(input) {
  if (!input?.file) return input?.reference ?? null;
  if (input.file.size > maxMegabytes * 1e6) throw new Failure("error.too_large", { name: input.name, limit: maxMegabytes });
  const failed = () => {
    input.sent = null;
    throw new Failure("error.upload", { name: input.name });
  };
  return (input.sent ??= gradio.upload(input.file).then(({ path }) => path, failed));
}
