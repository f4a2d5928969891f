// On every page: the "/" key, buttons that copy, and the server's events. Pages listen for
// "tellback:messages" and "tellback:connected" on the document.

import { announce, whyDisconnected } from "./shared.js";

const STAGES = { reading: "Reading logs", embedding: "Preparing search by meaning" };
const activity = document.getElementById("activity");
let hiding;

function showActivity(text, share, seconds) {
  const label = activity.querySelector("span");
  const bar = activity.querySelector("progress");
  activity.hidden = false;
  if (label.textContent !== text) label.textContent = text;
  bar.hidden = share === null;
  bar.value = share ?? 0;
  clearTimeout(hiding);
  if (seconds) hiding = setTimeout(() => (activity.hidden = true), seconds * 1000);
}

function showProgress({ stage, done, total, text }) {
  if (stage === "notice") showActivity(text, null, 10);
  else if (stage in STAGES && done < total) showActivity(STAGES[stage], done / total, 30);
  else activity.hidden = true;
}

function connect(failures = 0) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/events`);
  socket.onopen = () => {
    failures = 0;
    activity.hidden = true;
    document.dispatchEvent(new Event("tellback:connected"));
  };
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.type === "progress") showProgress(event);
    else document.dispatchEvent(new CustomEvent(`tellback:${event.type}`, { detail: event }));
  };
  socket.onclose = async () => {
    if (failures) showActivity(await whyDisconnected(), null);
    setTimeout(() => connect(failures + 1), Math.min(500 * 2 ** failures, 15000));
  };
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const box = document.querySelector("#search [name=q]");
  if (!box) return location.assign("/");
  box.focus();
  box.select();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers allow it only on this machine or over HTTPS.
      getSelection().selectAllChildren(source);
      button.textContent = "Now press Ctrl+C or ⌘C";
    }
    announce(button.textContent);
    setTimeout(() => (button.textContent = label), 4000);
  });
}

connect();
