// Loads a session in parts as the reader scrolls, and lets it grow as it is written.

import { announce, coalesced, fragment } from "./shared.js";
import { markWords } from "./words.js";

const NEAR_PX = 800;
const MOST_NEW_PARTS = 3;
const conversation = document.getElementById("conversation");
const [earlier, later, ending, count] = ["earlier", "later", "ending", "count"].map((id) => document.getElementById(id));
const { agent, session } = conversation.dataset;
const query = new URLSearchParams(location.search);
const outdated = new Set();

async function fetchPart(edges) {
  const parameters = new URLSearchParams({ agent, session, message: query.get("message") ?? "", ...edges });
  const part = (await fragment(`/fragments/part?${parameters}`)).firstElementChild;
  count.textContent = part.dataset.count;
  return part;
}

function isNear(edge) {
  const { top, bottom } = edge.getBoundingClientRect();
  return !edge.hidden && bottom > -NEAR_PX && top < innerHeight + NEAR_PX;
}

/** Makes a change above `anchor` without moving it on the screen. */
function holding(anchor, change) {
  const before = anchor.getBoundingClientRect().top;
  change();
  showEdges();
  scrollBy(0, anchor.getBoundingClientRect().top - before);
}

function showEdges() {
  const first = conversation.firstElementChild.dataset;
  const last = conversation.lastElementChild.dataset;
  const address = (edge) => `?${new URLSearchParams({ agent, ...edge })}`;
  earlier.hidden = !("earlier" in first);
  later.hidden = !last.stop;
  ending.hidden = !later.hidden;
  earlier.firstElementChild.href = address({ stop: first.start });
  later.firstElementChild.href = address({ start: last.stop });
}

/** Adds what is new to a part. Blocks that did not change stay, with their selection and open folds. */
async function renew(part) {
  const fresh = await fetchPart({ start: part.dataset.start, stop: part.dataset.stop });
  // The last part may have outgrown its size, and then its end moves into new parts.
  const overflow = [];
  let stop = part.dataset.stop ? "" : fresh.dataset.stop;
  while (stop && overflow.length < MOST_NEW_PARTS) {
    overflow.push(await fetchPart({ start: stop }));
    stop = overflow.at(-1).dataset.stop;
  }

  const ids = (block) => [block, ...block.querySelectorAll("[id]")].map(({ id }) => id).join();
  const old = new Map([...part.children].map((block) => [ids(block), block]));
  const opened = new Set([...part.querySelectorAll("details[open]")].map(({ id }) => id));
  const blocks = [...fresh.children].map((block) => old.get(ids(block)) ?? block);
  const added = blocks.filter((block) => block.parentNode === fresh);
  if (!added.length && fresh.dataset.stop === part.dataset.stop) return;

  const isAtEnd = !ending.hidden && scrollY > 0 && ending.getBoundingClientRect().top < innerHeight;
  const isAbove = part.getBoundingClientRect().bottom < 0;
  const anchor = isAtEnd && !stop ? ending : (isAbove && part.nextElementSibling) || part;
  for (const one of [fresh, ...overflow]) {
    for (const fold of one.querySelectorAll("details")) fold.open = opened.has(fold.id);
  }
  holding(anchor, () => {
    for (const block of old.values()) if (!blocks.includes(block)) block.remove();
    blocks.forEach((block, index) => part.children[index] === block || part.insertBefore(block, part.children[index]));
    part.dataset.stop = fresh.dataset.stop;
    part.after(...overflow);
  });
  announce(`The session now has ${count.textContent}.`);
}

const update = coalesced(async () => {
  try {
    for (const part of [...outdated]) {
      outdated.delete(part);
      await renew(part);
    }
    while (isNear(later)) {
      conversation.append(await fetchPart({ start: conversation.lastElementChild.dataset.stop }));
      showEdges();
    }
    while (isNear(earlier)) {
      const first = conversation.firstElementChild;
      const part = await fetchPart({ stop: first.dataset.start });
      holding(first, () => conversation.prepend(part));
    }
  } catch (error) {
    announce(error.message); // The links at both ends still lead on.
  }
});

function catchUp(messages = []) {
  const threads = new Set(messages.map((message) => message.thread));
  for (const subagent of conversation.querySelectorAll("[data-thread]")) {
    if (threads.has(subagent.dataset.thread)) outdated.add(subagent.closest(".part"));
  }
  if (later.hidden) outdated.add(conversation.lastElementChild);
  update();
}

function goToHit() {
  const hit = conversation.querySelector(".focus");
  const word = hit && markWords(hit, query.get("q") ?? "");
  if (query.has("end")) ending.scrollIntoView();
  if (!hit) return;
  hit.tabIndex = -1;
  hit.focus({ preventScroll: true });
  hit.scrollIntoView({ block: hit.offsetHeight < innerHeight / 2 ? "center" : "start" });
  const top = word?.getBoundingClientRect().top ?? 0;
  if (top > innerHeight * 0.8) scrollBy(0, top - innerHeight / 2);
}

conversation.addEventListener("click", async ({ target }) => {
  if (!target.dataset.rest) return;
  try {
    const whole = (await fragment(target.dataset.rest)).firstElementChild;
    target.closest(".text").replaceWith(whole);
    whole.querySelector("pre")?.focus({ preventScroll: true });
  } catch (error) {
    target.textContent = error.message;
  }
});

document.addEventListener("tellback:connected", () => catchUp());
document.addEventListener("tellback:messages", ({ detail }) => {
  if (detail.agent === agent && detail.sessions.includes(session)) catchUp(detail.messages);
});

// A remembered scroll position means nothing once other parts are loaded.
if (!earlier.hidden || query.has("message")) history.scrollRestoration = "manual";
goToHit();
const edges = new IntersectionObserver(update, { rootMargin: `${NEAR_PX - 1}px` });
edges.observe(earlier);
edges.observe(later);
