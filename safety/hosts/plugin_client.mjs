// How a plugin reaches the guard: over the resident's socket, or else through the shim. safety/protocol.py defines
// that. `guard install` copies this file into each plugin's folder, and writes shim.json beside it.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";

export const GUARD_TIMEOUT_MS = 25_000;
export const GUARD_FAILED = "The Intrusive Thoughts guard failed. Run `intrusive doctor`.";
const SESSION = "INTRUSIVE_SESSION";
// The least that any system allows.
const LONGEST_SOCKET_PATH = 103;

const { argv, home, resident } = JSON.parse(readFileSync(new URL("./shim.json", import.meta.url), "utf8"));
const host = argv.at(-2);
const runFolder = `${home}/run`;
const socketPath = `${runFolder}/${resident.socket}`;
const isPathTooLong = Buffer.byteLength(socketPath) > LONGEST_SOCKET_PATH;

// One from before an upgrade has the old rules.
function hasCurrentResident() {
  try {
    return statSync(socketPath).mtimeMs >= (statSync(resident.installed, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  } catch {
    return false;
  }
}

function exchange(path, message, signal) {
  return new Promise((resolve, reject) => {
    const chunks = [];
    const socket = connect({ path, allowHalfOpen: true }, () => socket.end(message));
    // This counts silence, so the spaces that the resident sends during a long save start it afresh.
    socket.setTimeout(resident.waitMs, () => socket.destroy());
    signal.addEventListener("abort", () => socket.destroy());
    socket.on("data", (chunk) => chunks.push(chunk));
    socket.on("end", () => resolve(Buffer.concat(chunks).toString()));
    socket.on("error", reject);
    socket.on("close", () => reject(new Error("the resident did not answer")));
  });
}

async function askResident({ id, payload, session, signal }) {
  const variables = resident.variables.map((name) => (name === SESSION ? session : (process.env[name] ?? "")));
  // The shim changes folder to shorten the path, which a plugin must not do to its host.
  const folder = isPathTooLong ? openSync(runFolder, "r") : undefined;
  try {
    const path = isPathTooLong ? `/proc/self/fd/${folder}/${resident.socket}` : socketPath;
    const parts = (await exchange(path, [host, id, "/", ...variables, payload].join("\0"), signal)).split("\0");
    if (parts.length !== 3) throw new Error("the resident's answer was cut short");
    return JSON.parse(parts[0]);
  } finally {
    if (isPathTooLong) closeSync(folder);
  }
}

function askShim({ payload, session, signal }, ...triedAs) {
  const options = { signal, env: { ...process.env, [SESSION]: session } };
  return new Promise((resolve, reject) => {
    const done = (error, out) => (error ? reject(error) : resolve(out));
    const shim = execFile(argv[0], [...argv.slice(1), ...triedAs], options, done);
    shim.stdin.on("error", reject);
    shim.stdin.end(payload);
  }).then(JSON.parse);
}

// Whether a call has to be stopped when `ask` fails. Where the guard only observes, it must not be.
export function mustFailClosed(session) {
  try {
    return Boolean(session || JSON.parse(readFileSync(`${home}/guard/policy.json`, "utf8")).enforcing);
  } catch {
    return false;
  }
}

// The guard's answer to an event. `session` is empty unless nobody is watching.
export async function ask(document, session) {
  const payload = JSON.stringify({ ...document, cwd: document.cwd || process.cwd() });
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), GUARD_TIMEOUT_MS);
  const call = { id: randomBytes(12).toString("hex"), payload, session, signal: deadline.signal };
  try {
    // Only on Linux can a long path be shortened from here. Elsewhere the shim has to reach the resident.
    if (!hasCurrentResident() || (isPathTooLong && process.platform !== "linux")) return await askShim(call);
    // Given the id, the shim judges alone, and the call is logged once even if the resident was only slow.
    return await askResident(call).catch(() => askShim(call, call.id));
  } finally {
    clearTimeout(timer);
  }
}

// For events that must never stop anything.
export function tell(document, session) {
  return ask(document, session).catch(() => ({}));
}
