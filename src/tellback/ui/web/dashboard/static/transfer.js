// The export and import forms.

import { element, request } from "./shared.js";

/** Runs `work` when the form is sent, and shows what it returns or why it failed. */
function onSubmit(id, waiting, work) {
  const form = document.getElementById(id);
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [button, output] = [form.querySelector("button"), form.querySelector("output")];
    button.disabled = true;
    output.className = "";
    output.textContent = waiting;
    try {
      output.replaceChildren(...(await work(form)));
    } catch (error) {
      output.className = "bad";
      output.textContent = error.message;
    }
    button.disabled = false;
  });
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

onSubmit("export", "Packing…", async (form) => {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    for (const line of value.split("\n")) if (line.trim()) query.append(name, line.trim());
  }
  const response = await request(`${form.action}?${query}`);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: form.dataset.file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return [`Downloaded ${form.dataset.file}.`];
});

onSubmit("import", "Checking and importing…", async (form) => {
  const name = form.elements.as.value.trim();
  const address = name ? `/api/import?${new URLSearchParams({ as: name })}` : "/api/import";
  const headers = { "Content-Type": "application/gzip" };
  const response = await request(address, { method: "POST", headers, body: form.elements.file.files[0] });
  const report = await response.json();
  form.reset();
  const done = `${report.merged ? "Added" : "Imported"} ${counted(report.messages, "message")} into `;
  return [
    report.merged && !report.messages ? "Nothing in it is new to " : done,
    element("a", { href: `/agents/${encodeURIComponent(report.agent)}`, textContent: report.agent }),
    `. ${report.notices.join(" ")}`,
  ];
});
