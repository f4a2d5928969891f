// Search as you type. The address always describes what is shown.

import { lastPlace } from "./lists.js";
import { announce, element, fragment } from "./shared.js";

const PAUSE_MS = 120;
// A pattern reads every message, and half of one is often an error.
const PATTERN_PAUSE_MS = 500;
const isTouch = matchMedia("(pointer: coarse)").matches;
const form = document.getElementById("search");
const box = form.elements.q;
const results = document.getElementById("results");
const rows = () => [...results.querySelectorAll("a.row")];
let pending, timer;
let isTyping = false;
let searched = formQuery();

/** Shows what the address asks for. False if that failed, or a newer search took over. */
async function load() {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  results.setAttribute("aria-busy", true);
  document.title = `${box.value.trim() || "Search"} · Tellback`;
  try {
    results.replaceChildren(await fragment(`/fragments/results${location.search}`, { signal }));
    const said = [...results.querySelectorAll("[data-announce]")].map((part) => part.textContent);
    announce(said.join(" "));
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    results.replaceChildren(element("p", { className: "notice bad", role: "alert", textContent: error.message }));
    return false;
  } finally {
    if (!signal.aborted) results.setAttribute("aria-busy", false);
  }
}

function formQuery() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim())).toString();
}

/** One stretch of typing is one step for Back, and so is each change of a filter. */
function search({ typed }) {
  clearTimeout(timer);
  const query = formQuery();
  if (query !== searched) {
    history[typed && isTyping ? "replaceState" : "pushState"](null, "", query ? `/?${query}` : "/");
  }
  searched = query;
  isTyping = typed;
  return load();
}

function searchIfChanged({ target }) {
  if (formQuery() !== searched) search({ typed: target === box });
}

function isWholeDate({ list, value }) {
  return list && (/^\d{4}-\d\d-\d\d$/.test(value) || [...list.options].some((day) => day.value === value));
}

// Half a date, a branch or a file finds nothing, so those wait until they are whole or are left.
form.addEventListener("change", searchIfChanged);
form.addEventListener("input", (event) => {
  clearTimeout(timer);
  const field = event.target;
  if (field !== box && field.value && !isWholeDate(field)) return;
  const isPattern = ["exact", "regex"].includes(form.elements.type.value);
  timer = setTimeout(() => searchIfChanged(event), isPattern ? PATTERN_PAUSE_MS : PAUSE_MS);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (document.activeElement !== box) return searchIfChanged(event);
  if (!(await search({ typed: true }))) return;
  // On a phone, Enter only puts the keyboard away.
  if (isTouch) box.blur();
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
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = query.has(field.name, field.value);
    else field.value = query.get(field.name) ?? "";
  }
  searched = formQuery();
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

box.setSelectionRange(box.value.length, box.value.length);
if (!lastPlace && !isTouch) box.focus();
