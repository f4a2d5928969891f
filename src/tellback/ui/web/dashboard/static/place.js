// The reader's place on a page: what is on the screen, what is unfolded, and what has the focus.
// It is told by ids, so it outlasts a change of the page, a reload, and a visit to another page.

const LANDMARKS = "article[id], .text[id], details[id] > summary, .row[id]";
const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
const byId = (id) => document.getElementById(id);

export function isOnScreen(element, margin = 0) {
  const { top, bottom } = element.getBoundingClientRect();
  return element.checkVisibility() && bottom > -margin && top < innerHeight + margin;
}

/** Returns the id and height of each thing on the screen. What is most likely being read comes first. */
function landmarks() {
  const seen = all(LANDMARKS).filter((each) => isOnScreen(each));
  const focused = seen.filter((each) => each.contains(document.activeElement));
  const atEyeLevel = seen.filter((each) => each.getBoundingClientRect().bottom > innerHeight / 3);
  return [...new Set([...focused, ...atEyeLevel, ...seen])]
    .map((each) => each.closest("[id]"))
    .map((each) => [each.id, each.getBoundingClientRect().top]);
}

/** Scrolls the first landmark that is still there back to its height. False if none is. */
function align(marks) {
  const [id, top] = marks.find(([id]) => byId(id)?.checkVisibility()) ?? [];
  if (id) scrollDown(byId(id).getBoundingClientRect().top - top);
  return Boolean(id);
}

function scrollDown(pixels) {
  if (pixels) scrollBy(0, pixels); // Even a scroll by nothing would stop the reader's own.
}

/** Makes a change without moving what is being read. */
export function holding(change) {
  const before = landmarks();
  change();
  align(before);
}

export function currentPlace() {
  const scrolled = all(".text > pre").filter((pre) => pre.scrollTop);
  return {
    top: scrollY,
    landmarks: scrollY ? landmarks() : [],
    open: all("details[id][open]").map(({ id }) => id),
    scrolled: scrolled.map((pre) => [pre.parentElement.id, pre.scrollTop]),
    focused: document.activeElement.id,
  };
}

export function returnTo(place) {
  const open = place.open.map(byId);
  // A step may have become part of a run, which then has to be open too.
  for (const fold of document.querySelectorAll("details[id]")) fold.open = open.some((each) => fold.contains(each));
  for (const [id, top] of place.scrolled) byId(id)?.querySelector("pre")?.scrollTo(0, top);
  if (place.focused) byId(place.focused)?.focus({ preventScroll: true });
  if (!align(place.landmarks)) scrollDown(place.top - scrollY);
}

/** Saves what `describe` returns when the page is left. After Back or a reload, returns what was saved. */
export function keepPlace(describe = currentPlace) {
  const key = () => `place ${location.href}`;
  history.scrollRestoration = "manual";
  addEventListener("pagehide", () => sessionStorage.setItem(key(), JSON.stringify(describe())));
  const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  return isReturn ? JSON.parse(sessionStorage.getItem(key())) : null;
}
