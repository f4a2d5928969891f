// Brings a part of a conversation up to date. Whatever is on the page stays the same element, so it keeps
// its folds, its scrolling and its selection.

const shownAs = (block) => document.getElementById(block.id);

/** Returns the blocks to show for a fresh one. Steps that are being read are not folded into a new run. */
function unfolded(block) {
  if (!block.matches(".run") || shownAs(block)) return [block];
  const steps = [...block.lastElementChild.children];
  const shown = steps.map(shownAs).filter(Boolean);
  return shown.length > 1 || shown[0]?.matches("[open], :focus-within") ? steps : [block];
}

/** Makes the children of `shown` those of `fresh`. */
export function grow(shown, fresh) {
  const blocks = [...fresh.children].flatMap(unfolded).map((block) => {
    const known = shownAs(block);
    if (known?.matches("details")) {
      const [summary, newer] = [known.firstElementChild, block.firstElementChild];
      if (!summary.isEqualNode(newer)) summary.replaceChildren(...newer.childNodes);
      grow(known.lastElementChild, block.lastElementChild);
    }
    return known ?? block;
  });
  for (const old of [...shown.children]) if (!blocks.includes(old)) old.remove();
  blocks.forEach((block, index) => {
    if (shown.children[index] !== block) shown.insertBefore(block, shown.children[index]);
  });
}
