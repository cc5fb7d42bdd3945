// What every page has: the reviewer's name, dialogs and printing.
"use strict";

function askName() {
  document.getElementById("name-dialog").showModal();
}

document.getElementById("change-name").addEventListener("click", askName);
document.getElementById("print")?.addEventListener("click", () => print());
for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
