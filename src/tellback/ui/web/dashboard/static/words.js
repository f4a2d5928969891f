const MOST_MARKS = 200;

/** Marks the words of a query within an element, and returns the range of the first. */
export function markWords(root, query) {
  const words = query.match(/[\p{L}\p{N}_]{4,}/gu);
  if (!words || !CSS.highlights) return null;
  const pattern = new RegExp(words.join("|"), "giu");
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const ranges = [];
  while (texts.nextNode() && ranges.length < MOST_MARKS) {
    for (const match of [...texts.currentNode.data.matchAll(pattern)].slice(0, MOST_MARKS)) {
      const range = new Range();
      range.setStart(texts.currentNode, match.index);
      range.setEnd(texts.currentNode, match.index + match[0].length);
      ranges.push(range);
    }
  }
  CSS.highlights.set("query", new Highlight(...ranges));
  return ranges[0];
}
