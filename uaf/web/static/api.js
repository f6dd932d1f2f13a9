// Requests to the server. Every failure is thrown as one sentence for the visitor.

const BUSY = "A lot of people are listening just now. Please try again in a minute.";
const FAILED = "Something went wrong on our side. Please try again.";

export const address = (path, query = {}) => new URL(`${path}?${new URLSearchParams(query)}`, document.baseURI);

async function send(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached. Check your connection and try again.");
  });
  if (!response.ok) throw new Error({ 413: "That file is too large.", 503: BUSY }[response.status] ?? FAILED);
  return response;
}

function checked(reply) {
  if (reply.error) throw new Error(reply.error);
  return reply;
}

export async function ask(name, query, body) {
  const response = await send(address(`uaf/${name}`, query), body ? { method: "POST", body } : {});
  const isJson = response.headers.get("content-type").includes("json");
  return isJson ? checked(await response.json()) : response.arrayBuffer();
}

export async function upload(file) {
  const body = new FormData();
  body.append("files", file);
  return (await (await send(address("gradio_api/upload"), { method: "POST", body })).json())[0];
}

/** A call through Gradio's queue. */
export async function call(name, ...data) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ data }) };
  const { event_id } = await (await send(address(`gradio_api/call/${name}`), request)).json();
  const events = await (await send(address(`gradio_api/call/${name}/${event_id}`))).text();
  const reply = events.split("event: complete\ndata: ")[1];
  if (!reply) throw new Error(FAILED);
  return checked(JSON.parse(reply.split("\n")[0])[0]);
}
