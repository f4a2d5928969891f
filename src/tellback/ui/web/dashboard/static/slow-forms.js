// Forms whose answer takes a while: export, merge, forget and the backtest.

for (const form of document.querySelectorAll("form[data-busy]")) {
  form.addEventListener("submit", (event) => {
    const output = event.submitter.nextElementSibling;
    // A second press would ask again for what is by then gone, and show an error in place of the result.
    if (output.value && event.submitter.matches(".danger")) event.preventDefault();
    output.value = event.submitter.dataset.busy ?? form.dataset.busy;
  });
  addEventListener("pageshow", () => form.querySelectorAll("output").forEach((each) => (each.value = "")));
}

// The browser would keep what was posted, which may be a secret, and send it again at Back or a reload.
const answer = document.querySelector("[data-address]");
if (answer) history.replaceState(null, "", answer.dataset.address);

// An export's preview holds only for the choices that it was made with.
const preview = document.getElementById("preview");
preview?.closest("form").addEventListener("input", () => {
  preview.querySelector("button").hidden = true;
  preview.querySelector("output").value = "The choices have changed. Preview again to download.";
});
