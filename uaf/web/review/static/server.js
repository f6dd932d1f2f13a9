// Requests to the review server, and the sounds that are loaded before they are due.

import { decode } from "./sound.js";

const KEPT = 12;
const excerpts = new Map();

export async function request(name, options) {
  const reply = await fetch(`review/${name}`, options).catch(() => {
    throw new Error("The server does not answer: start uaf review again.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

export async function ask(name, query = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(name, { method: "POST", headers, body: JSON.stringify(query) })).json();
}

export const keyOf = ({ recording, start, end }) => `${recording} ${start} ${end}`;

/** The pictures and the decoded sound of a call, or of a minute in rows of `rowSeconds`. */
export function excerptOf(span, rowSeconds) {
  const key = `${keyOf(span)} ${rowSeconds}`;
  if (!excerpts.has(key)) {
    const query = rowSeconds ? { span, order: "minutes", row_s: rowSeconds } : { span };
    const loading = ask("excerpt", query).then(async (each) => ({ ...each, sound: await decode(each.sound) }));
    loading.catch(() => excerpts.delete(key));
    excerpts.set(key, loading);
    if (excerpts.size > KEPT) excerpts.delete(excerpts.keys().next().value);
  }
  return excerpts.get(key);
}
