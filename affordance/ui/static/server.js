// Requests to the server (see endpoints.py), through Gradio's queue.

export class Unreachable extends Error {}

const QUICK = ["draw", "stages", "gallery"];
const NO_ANSWER = "The server is not answering.";
const SILENCE_MS = 60_000; // Gradio sends a heartbeat every 15 s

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
    throw new Unreachable(full ? "The server is busy." : NO_ANSWER);
  }
  if (!response.ok) throw new Error(text.match(/"detail":"(.+)"/)?.[1] ?? "The server refused that.");
  return text;
}

// A server that is stopping repeats its error without end, so the first one closes the stream.
function outcome(address) {
  const events = new EventSource(address);
  let timer;
  return new Promise((resolve, reject) => {
    const lost = () => reject(new Unreachable(NO_ANSWER));
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(lost, SILENCE_MS);
    };
    events.addEventListener("complete", ({ data }) => resolve(JSON.parse(data)[0]));
    events.addEventListener("heartbeat", alive);
    events.addEventListener("error", lost);
    alive();
  }).finally(() => {
    clearTimeout(timer);
    events.close();
  });
}

// The reply may hold `gone`, if the server no longer has the photo.
export async function call(job, data) {
  const quick = QUICK.includes(job);
  const address = `gradio_api/call/page_${quick ? "quick" : "slow"}`;
  const headers = { "Content-Type": "application/json", ...(quick ? {} : await quotaHeaders()) };
  const body = JSON.stringify({ data: [job, data] });
  const queued = JSON.parse(await fetched(address, { method: "POST", headers, body }));
  const reply = await outcome(`${address}/${queued.event_id}`);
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
