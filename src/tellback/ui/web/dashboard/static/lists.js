// A page of lists. It keeps the reader's place, and its parts with data-live keep up with the logs.

import { currentPlace, keepPlace, returnTo } from "./place.js";
import { coalesced, fragment } from "./shared.js";

const REST_MS = 5000;
let isBehind = false;

export const lastPlace = keepPlace();
if (lastPlace) returnTo(lastPlace);

function isInUse(part) {
  const selection = getSelection();
  return part.matches("select:focus") || (!selection.isCollapsed && selection.containsNode(part, true));
}

const refresh = coalesced(async () => {
  if (!isBehind || document.hidden || document.querySelector("[data-still]")) return;
  isBehind = false;
  const address = location.href;
  // A failure needs no word here: the top of the page says when the server is gone.
  const page = await fragment(address).catch(() => null);
  if (page && address === location.href) {
    const place = currentPlace();
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (fresh && !fresh.isEqualNode(part) && !isInUse(part)) part.replaceWith(fresh);
    }
    returnTo(place);
  }
  await new Promise((resolve) => setTimeout(resolve, REST_MS));
});

for (const news of ["tellback:messages", "tellback:connected"]) {
  document.addEventListener(news, () => {
    isBehind = true;
    refresh();
  });
}
document.addEventListener("visibilitychange", refresh);
