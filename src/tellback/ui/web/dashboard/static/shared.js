const SIGNED_OUT = "You are signed out. Reload the page to sign in again.";

/** Like fetch, but any failure is an Error with a sentence for the reader. */
export async function request(address, options = {}) {
  let response;
  try {
    response = await fetch(address, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Is “tellback serve” still running?");
  }
  if (response.status === 401 || new URL(response.url).pathname === "/login") throw new Error(SIGNED_OUT);
  if (response.ok) return response;
  const text = await response.text();
  const isJson = response.headers.get("content-type")?.includes("json");
  const reason = isJson ? JSON.parse(text).error : parse(text).querySelector("[data-error]")?.textContent;
  throw new Error(reason ?? `That did not work (error ${response.status}). Reload the page, and try again.`);
}

/** Says why the server's events have stopped. A WebSocket does not tell a refusal from a server that is down. */
export async function whyDisconnected() {
  const response = await fetch("/api/", { method: "HEAD" }).catch(() => null);
  return response?.status === 401 ? SIGNED_OUT : "Not connected to the server. Trying again…";
}

/** HTML that the server has rendered and escaped. */
export async function fragment(address, options) {
  return parse(await (await request(address, options)).text());
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Tells a screen reader. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

export function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** Makes a task that never overlaps itself. Calls made while it runs become one more run. */
export function coalesced(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
