// Requests to the server (see endpoints.py), through Gradio's queue.

export class Unreachable extends Error {}

const QUICK = ["draw", "stages", "gallery"];

// On ZeroGPU the Hub's page vouches for the visitor, by the handshake that Gradio's client uses.
function quotaHeaders() {
  if (!window.supports_zerogpu_headers || !location.hostname.endsWith(".hf.space")) return {};
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = ({ data }) => resolve(data);
    parent.postMessage("zerogpu-headers", "https://huggingface.co", [channel.port2]);
  });
}

async function fetched(address, options) {
  let response, text;
  try {
    response = await fetch(address, options);
    text = await response.text();
  } catch {}
  if (text === undefined || response.status >= 500) {
    const full = text?.includes("Queue is full");
    throw new Unreachable(full ? "The server is busy." : "The server is not answering.");
  }
  if (!response.ok) throw new Error(text.match(/"detail":"(.+)"/)?.[1] ?? "The server refused that.");
  return text;
}

// The reply may hold `gone`, if the server no longer has the photo.
export async function call(job, data) {
  const quick = QUICK.includes(job);
  const address = `gradio_api/call/page_${quick ? "quick" : "slow"}`;
  const headers = { "Content-Type": "application/json", ...(quick ? {} : await quotaHeaders()) };
  const body = JSON.stringify({ data: [job, data] });
  const queued = JSON.parse(await fetched(address, { method: "POST", headers, body }));
  const events = await fetched(`${address}/${queued.event_id}`);
  const done = events.match(/^event: complete\ndata: (.+)$/m);
  if (!done) throw new Unreachable("The server has stopped.");
  const [reply] = JSON.parse(done[1]);
  if (reply.error) throw Object.assign(new Error(reply.error), reply);
  return reply;
}

// The file is sent as it is, unconverted.
export async function upload(file) {
  const body = new FormData();
  body.append("files", file);
  const [path] = JSON.parse(await fetched("gradio_api/upload", { method: "POST", body }));
  return call("upload", { upload: path });
}
