// Loads a session in parts as the reader scrolls, and lets it grow as it is written.

import { grow } from "./growth.js";
import { currentPlace, holding, isOnScreen, keepPlace, returnTo } from "./place.js";
import { announce, coalesced, fragment } from "./shared.js";

const NEAR_PX = 800;
const byId = (id) => document.getElementById(id);
const [conversation, earlier, later, ending, count, news] = "conversation earlier later ending count news".split(" ").map(byId);
const { agent, session } = conversation.dataset;
const query = new URLSearchParams(location.search);
const hit = Object.fromEntries([...query].filter(([name]) => ["message", "q", "type"].includes(name)));

/** The ids of the long texts that the reader has asked to see whole. */
const unshortened = new Set();
const grownThreads = new Set();
let hasGrown = false;
/** The page scrolls with new messages, but only when the reader has asked for the end. */
let isFollowing = query.has("end");

const edgesOf = ({ dataset: { start, stop, last } }) => ({ start, stop, last });
const scrollToEnd = () => scrollTo(0, document.body.scrollHeight);

async function fetchPart(edges) {
  const parameters = new URLSearchParams({ agent, session, ...hit, ...edges });
  return (await fragment(`/fragments/part?${parameters}`)).firstElementChild;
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

/** Fetches a part and has `place` put it on the page, where nothing that is being read may move. */
async function load(edges, place) {
  const part = await fetchPart(edges);
  holding(() => {
    count.textContent = part.dataset.count;
    place(part);
    showEdges();
  });
  if (isFollowing) scrollToEnd();
}

async function renew(part) {
  const before = edgesOf(part);
  await load(before, (fresh) => {
    grow(part, fresh);
    Object.assign(part.dataset, edgesOf(fresh));
  });
  if (before.last === part.dataset.last && before.stop === part.dataset.stop) return;
  announce(`The session now has ${count.textContent}.`);
  if (!before.stop) news.hidden = isFollowing || isOnScreen(ending);
}

/** Returns the parts that may have grown since it was last asked. */
function takeOutdated() {
  const subagents = [...conversation.querySelectorAll("[data-thread]")];
  const parts = subagents.filter((each) => grownThreads.has(each.dataset.thread)).map((each) => each.closest(".part"));
  if (hasGrown && later.hidden) parts.push(conversation.lastElementChild);
  grownThreads.clear();
  hasGrown = false;
  return new Set(parts);
}

const update = coalesced(async () => {
  await arrived;
  try {
    for (const part of takeOutdated()) await renew(part);
    while (isFollowing ? !later.hidden : isOnScreen(later, NEAR_PX)) {
      await load({ start: conversation.lastElementChild.dataset.stop }, (part) => conversation.append(part));
    }
    while (isOnScreen(earlier, NEAR_PX)) {
      await load({ stop: conversation.firstElementChild.dataset.start }, (part) => conversation.prepend(part));
    }
  } catch (error) {
    announce(error.message); // The links at both ends still lead on.
  }
});

function catchUp(messages = []) {
  for (const { thread } of messages) grownThreads.add(thread);
  hasGrown = true;
  update();
}

async function showWhole(text) {
  const button = text?.querySelector("[data-rest]");
  if (!button) return;
  try {
    text.replaceWith((await fragment(button.dataset.rest)).firstElementChild);
    unshortened.add(text.id);
  } catch (error) {
    button.textContent = error.message;
  }
}

function goToHit() {
  if (isFollowing) scrollToEnd();
  const message = conversation.querySelector(".focus");
  if (!message) return;
  message.tabIndex = -1;
  message.focus({ preventScroll: true });
  message.scrollIntoView({ block: message.offsetHeight < innerHeight / 2 ? "center" : "start" });
  const top = message.querySelector("mark")?.getBoundingClientRect().top ?? 0;
  if (top > innerHeight * 0.8) scrollBy(0, top - innerHeight / 2);
}

function describePlace() {
  if (conversation.ariaBusy) return lastPlace;
  const parts = [...conversation.children].filter((part) => isOnScreen(part, NEAR_PX)).map(edgesOf);
  return { ...currentPlace(), parts, unshortened: [...unshortened], isFollowing };
}

async function comeBack(place) {
  conversation.ariaBusy = true;
  try {
    conversation.replaceChildren(...(await Promise.all(place.parts.map(fetchPart))));
    showEdges();
    await Promise.all(place.unshortened.map(byId).map(showWhole));
    returnTo(place);
    isFollowing = place.isFollowing;
  } catch {
    goToHit(); // Messages of that place are gone, but the page has those of its address.
  }
  conversation.ariaBusy = null;
}

const lastPlace = keepPlace(describePlace);
const arrived = lastPlace?.parts.length ? comeBack(lastPlace) : goToHit();

conversation.addEventListener("click", async ({ target }) => {
  isFollowing = false;
  if (!target.dataset.rest) return;
  const text = target.closest(".text");
  await showWhole(text);
  byId(text.id).querySelector("pre")?.focus({ preventScroll: true });
});
conversation.addEventListener("selectstart", () => (isFollowing = false));
addEventListener("scroll", () => {
  const isAtBottom = scrollY + innerHeight > document.body.scrollHeight - 4;
  isFollowing &&= isAtBottom;
  if (isOnScreen(ending)) news.hidden = true;
});
news.addEventListener("click", async () => {
  isFollowing = true;
  scrollToEnd();
  await update();
  ending.focus({ preventScroll: true });
});

document.addEventListener("tellback:connected", () => catchUp());
document.addEventListener("tellback:messages", ({ detail }) => {
  if (detail.agent === agent && detail.sessions.includes(session)) catchUp(detail.messages);
});

const edges = new IntersectionObserver(update, { rootMargin: `${NEAR_PX - 1}px` });
edges.observe(earlier);
edges.observe(later);
