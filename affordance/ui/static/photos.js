// Photos: chosen, dropped, pasted or taken.
import { find } from "./dom.js";
import { retry, say, tell } from "./draw.js";
import { upload } from "./server.js";
import { dropFile, keepFile, state, withPhoto } from "./visit.js";

let coming = null; // the latest photo, until it is open

export const isComing = () => Boolean(coming);

export function setText(text) {
  state.draft = find("#action").value = text;
}

export function show(source, changes) {
  coming = null;
  if (!source?.file) dropFile();
  state.source = source;
  tell({ sending: "" });
  say(find("#status"), "");
  retry(changes);
}

// `opened` gets the server's reply, unless another photo has come since.
export async function receive(reply, sending, opened) {
  coming = reply;
  tell({ problem: "", sending });
  try {
    const answer = await reply;
    if (coming === reply) opened(answer);
  } catch (error) {
    if (coming !== reply) return;
    coming = null;
    tell({ sending: "", problem: error.message });
  }
}

// A chosen file is only a reference to the disk, where it may be moved or changed.
async function copyAndUpload(chosen) {
  const { limit, refusal } = find("#picker input").dataset;
  if (chosen.size > Number(limit)) throw new Error(refusal);
  const bytes = await chosen.arrayBuffer().catch(() => {
    throw new Error(`“${chosen.name}” cannot be read; choose a photo's file.`);
  });
  const file = new File([bytes], chosen.name);
  return { file, ...(await upload(file)) };
}

// It takes along whatever has been typed by the time it arrives.
function send(chosen) {
  receive(copyAndUpload(chosen), "Sending the photo…", ({ file, photo: { key, digest } }) => {
    const text = find("#action").value, same = digest === state.source?.digest;
    state.page = "one-photo";
    show({ digest, file: keepFile(file) }, same ? { photo: key, text } : withPhoto(key, text));
    find("#action").focus({ preventScroll: true });
  });
}

function take(event, files) {
  if (!files?.length) return;
  event.preventDefault();
  send(files[0]);
}

// Office programs copy text with a picture of it, and file managers a file with its name.
document.addEventListener("paste", (event) => {
  const { files } = event.clipboardData, text = event.clipboardData.getData("text/plain").trim();
  if (!text || (files.length && text.endsWith(files[0].name))) take(event, files);
});
document.addEventListener("drop", (event) => take(event, event.dataTransfer.files));
document.addEventListener("dragover", (event) => event.preventDefault());
find("#picker input").addEventListener("change", (event) => {
  take(event, event.target.files);
  event.target.value = ""; // so that the same file can be chosen again
});

export async function openCamera() {
  const dialog = find("dialog");
  const [video, problem] = dialog.children;
  problem.textContent = "";
  dialog.showModal();
  try {
    const wish = { facingMode: "environment", width: { ideal: 1920 } };
    const stream = await navigator.mediaDevices.getUserMedia({ video: wish });
    video.srcObject = stream;
    dialog.onclose = () => stream.getTracks().forEach((track) => track.stop());
    if (!dialog.open) dialog.onclose();
  } catch {
    problem.textContent = "The webcam did not open; allow it, and use HTTPS or localhost.";
  }
}

export function snap() {
  const video = find("video");
  if (!video.videoWidth) return;
  const size = { width: video.videoWidth, height: video.videoHeight };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(video, 0, 0);
  canvas.toBlob((blob) => send(new File([blob], "webcam.jpg")), "image/jpeg", 0.95);
  find("dialog").close();
}
