// Sends a flight piece by piece. The server says how much of each file it has, so any break resumes.
import { _, api, pause } from "/static/common.js";

const AT_ONCE = 3;
const PIECE_TIMEOUT_MS = 120_000;

// Each of `files` is { path, file }. `show` gets the bytes sent, and `lost` whether the connection is down.
export async function upload(files, { to, fields, show, lost }) {
  const insist = async (url, options) => {
    for (let wait = 500; ; wait = Math.min(2 * wait, 4000)) {
      try {
        const answer = await api(url, { ...options, signal: AbortSignal.timeout(PIECE_TIMEOUT_MS) });
        lost(false);
        return answer;
      } catch (error) {
        if (error.status) throw error;
        lost(true);
        await pause(wait);
      }
    }
  };

  files = [...files].sort((a, b) => (a.path < b.path ? -1 : 1));
  const listing = files.map(({ path, file }) => ({ path, size: file.size, modified_ms: Math.round(file.lastModified) }));
  fields.set("listing", new Blob([JSON.stringify({ files: listing })]));
  const { id, received, piece_bytes } = await api(to, { method: "POST", body: fields });
  let sent = received.reduce((sum, bytes) => sum + bytes, 0);
  let failed = false;
  show(sent);

  const waiting = files.entries();
  async function lane() {
    for (const [index, { path, file }] of waiting) {
      for (let offset = received[index]; offset < file.size && !failed; ) {
        const body = await read(path, file.slice(offset, offset + piece_bytes));
        const answer = await insist(`/uploads/${id}/${index}/${offset}`, { method: "PUT", body });
        show((sent += answer.received - offset));
        offset = answer.received;
      }
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane)).finally(() => (failed = true));
  return insist(`/uploads/${id}`, { method: "POST" });
}

// Read apart from sending, or a card pulled out would pass for a lost connection and be tried for ever.
async function read(path, piece) {
  try {
    return await piece.arrayBuffer();
  } catch {
    throw new Error(_("{file} cannot be read. Plug the card in and choose the flight again.", { file: path }));
  }
}

// Every file under what was dropped.
export async function dropped(entries) {
  const found = [];
  for (const entry of entries) {
    if (entry.isFile) {
      found.push({ path: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) });
      continue;
    }
    // A folder is listed a hundred names at a time.
    const reader = entry.createReader();
    for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      for (const file of await dropped(batch)) found.push(file);
    }
  }
  return found;
}
