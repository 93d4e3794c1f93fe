// The tab's one state, and where it is kept. `visit` is what the server draws (see visit.py);
// the rest of `state` concerns the browser alone. Both outlast a reload, for this tab only.

const KEY = "affordance";
const DAY = 24 * 3600 * 1000;
const UNCORRECTED = { boxes: [], readings: {}, off: {}, look: {} };

export const secret = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function storage(name) {
  try {
    return window[name] ?? {};
  } catch {
    return {}; // a browser may deny it, in a frame above all
  }
}

export const fresh = () => ({
  visit: { photo: "", text: "", settings: {}, ...UNCORRECTED },
  source: null, // how the server gets the photo again: its digest, and a stored file or a pair
  draft: "",
  paintings: {}, // by the photo's digest and the phrase
  page: "one-photo",
  panel: "explanation",
  gallery: {},
  scroll: {}, // by page
});

export const state = { ...fresh(), ...JSON.parse(storage("sessionStorage")[KEY] ?? "{}") };

// The secret under which a shared server keeps this browser's cases.
export const token = (storage("localStorage").affordanceToken ??= secret());

export function save() {
  try {
    storage("sessionStorage")[KEY] = JSON.stringify(state);
  } catch {} // it is full of strokes; the page works on without
}

// The change to another photo. Models and settings carry over; corrections do not.
export const withPhoto = (photo, text) => ({ photo, text, focus: undefined, ...UNCORRECTED });

export const uncorrected = () => UNCORRECTED;

export function painting(photo, phrase) {
  return (state.paintings[`${photo} ${phrase}`] ??= { photo, phrase, strokes: [] });
}

// ---- A photo's file, which is too large for the session's storage.

const inMemory = new Map();

const database = new Promise((resolve, onerror) => {
  const opening = indexedDB.open(KEY);
  opening.onupgradeneeded = () => opening.result.createObjectStore("files");
  Object.assign(opening, { onsuccess: () => resolve(opening.result), onerror });
});

// Undefined where the browser keeps no files, as in some private windows.
async function files(use) {
  try {
    const request = use((await database).transaction("files", "readwrite").objectStore("files"));
    await new Promise((onsuccess, onerror) => Object.assign(request, { onsuccess, onerror }));
    return request.result;
  } catch {}
}

// In place of the tab's last. Its key starts with the time, by which those of closed tabs go.
export function keepFile(file) {
  dropFile();
  const key = [Date.now(), secret()];
  inMemory.set(`${key}`, file);
  files((store) => store.put(file, key));
  return key;
}

export function dropFile(key = state.source?.file) {
  inMemory.clear();
  if (key) files((store) => store.delete(key));
}

export const keptFile = async (key) => inMemory.get(`${key}`) ?? files((store) => store.get(key));

files((store) => store.delete(IDBKeyRange.upperBound([Date.now() - DAY])));
