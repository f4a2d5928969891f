// The list of projects, and its import form.

import { coalesced, element, fragment, request } from "./shared.js";

const form = document.getElementById("import");
const [button, output] = [form.querySelector("button"), form.querySelector("output")];

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const address = (agent) => `/agents/${encodeURIComponent(agent)}`;

const refreshList = coalesced(async () => {
  const list = (await fragment(location.href)).getElementById("projects");
  document.getElementById("projects").replaceWith(list);
});

async function importFile() {
  const query = new URLSearchParams({ as: form.elements.as.value.trim() });
  const headers = { "Content-Type": "application/octet-stream" };
  const body = form.elements.file.files[0];
  const report = await (await request(`/api/import?${query}`, { method: "POST", headers, body })).json();
  form.reset();
  await refreshList();
  const amount = `${counted(report.messages, "message")} in ${counted(report.sessions, "session")}`;
  const done = report.merged ? `Added ${counted(report.messages, "new message")} to ` : `Imported ${amount} as `;
  return [
    report.merged && !report.messages ? "Nothing in it is new to " : done,
    element("a", { href: address(report.agent), textContent: report.agent }),
    `. ${report.notices.join(" ")}`,
  ];
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  button.disabled = true;
  output.className = "";
  output.textContent = "Checking and importing…";
  try {
    output.replaceChildren(...(await importFile()));
  } catch (error) {
    output.className = "bad";
    output.textContent = error.message;
  }
  button.disabled = false;
  button.focus();
});

// A project that is new joins the list. The rest stays still while it is being read.
document.addEventListener("tellback:messages", ({ detail }) => {
  const names = [...document.querySelectorAll("#projects tbody a")].map((link) => link.textContent);
  if (!names.includes(detail.agent)) refreshList().catch(() => {}); // app.js tells of a lost connection
});
