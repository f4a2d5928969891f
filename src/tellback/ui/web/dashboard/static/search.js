// Search as you type. The address always describes what is shown.

import { announce, coalesced, element, fragment } from "./shared.js";

const PAUSE_MS = 120;
const form = document.getElementById("search");
const box = form.elements.q;
const results = document.getElementById("results");
const rows = () => [...results.querySelectorAll("a.row")];
let pending, timer;
let isTyping = false;

/** Shows what the address asks for. False if that failed, or a newer search took over. */
async function load({ quietly = false } = {}) {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  results.setAttribute("aria-busy", !quietly);
  document.title = `${box.value.trim() || "Search"} · Tellback`;
  try {
    results.replaceChildren(await fragment(`/fragments/results${location.search}`, { signal }));
    const said = [...results.querySelectorAll("[data-announce]")].map((part) => part.textContent);
    if (!quietly) announce(said.join(" "));
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    results.replaceChildren(element("p", { className: "notice bad", role: "alert", textContent: error.message }));
    return false;
  } finally {
    if (!signal.aborted) results.setAttribute("aria-busy", false);
  }
}

/** One stretch of typing is one step for Back, and so is each change of a filter. */
function search({ typed }) {
  clearTimeout(timer);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim())).toString();
  if (query !== location.search.slice(1)) {
    history[typed && isTyping ? "replaceState" : "pushState"](null, "", query ? `/?${query}` : "/");
  }
  isTyping = typed;
  return load();
}

form.addEventListener("input", (event) => {
  clearTimeout(timer);
  timer = setTimeout(() => search({ typed: event.target === box }), PAUSE_MS);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!(await search({ typed: true }))) return;
  // On a phone, Enter only puts the keyboard away.
  if (matchMedia("(pointer: coarse)").matches) box.blur();
  else results.querySelector("a.hit")?.click();
});

results.addEventListener("click", async (event) => {
  const more = event.target.closest("[data-more]");
  if (!more) return;
  event.preventDefault();
  const shown = rows().length;
  history.replaceState(null, "", more.href);
  if (await load()) (rows()[shown] ?? rows().at(-1))?.focus();
});

addEventListener("popstate", () => {
  clearTimeout(timer);
  const query = new URLSearchParams(location.search);
  for (const field of form.elements) field.value = query.get(field.name) ?? "";
  isTyping = false;
  load();
});

addEventListener("keydown", (event) => {
  const stops = [box, ...rows()];
  const position = stops.indexOf(document.activeElement);
  const step = { ArrowDown: 1, ArrowUp: -1, Escape: -position }[event.key];
  if (position < 0 || !step || event.isComposing) return;
  event.preventDefault();
  stops[position + step]?.focus();
});

// The recent sessions keep up with the logs. Hits hold still while they are being read.
const refreshRecent = coalesced(async () => {
  if (!box.value.trim() && !results.contains(document.activeElement)) await load({ quietly: true });
  await new Promise((resolve) => setTimeout(resolve, 1000));
});
document.addEventListener("tellback:messages", refreshRecent);
document.addEventListener("tellback:connected", refreshRecent);

box.setSelectionRange(box.value.length, box.value.length);
