// Shortcuts and live counts. Every page works without this file.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
all("[data-script]").forEach((element) => (element.hidden = false));

// Single keys can be switched off, for speech input and screen readers.
const shortcuts = document.getElementById("shortcuts");
shortcuts.checked = localStorage.getItem("shortcuts") !== "off";
shortcuts.addEventListener("change", () => localStorage.setItem("shortcuts", shortcuts.checked ? "on" : "off"));

function moveInQueue(step) {
  const rows = all(".row");
  const place = rows.indexOf(document.activeElement.closest(".row") ?? document.querySelector(".row:target"));
  const row = rows[Math.max(place + step, 0)];
  row?.querySelector("[data-row]").focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !shortcuts.checked) return;
  if (event.target.matches("input:not([type=checkbox]), select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const target = all("[data-key]").find((element) => element.dataset.key === key);
  if (key === "j" || key === "k") moveInQueue(key === "j" ? 1 : -1);
  else if (event.repeat) return; // a held key must not approve one proposal after another
  else if (key === "x") document.activeElement.closest(".row")?.querySelector("[name=id]")?.click();
  else if (target) {
    event.preventDefault();
    target.focus();
    target.click();
    if (target.matches("summary")) target.parentElement.querySelector("[name=amount]").select();
  }
});

// A second click or key before the next page has come would be told that it came too late.
let sending = false;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending) event.preventDefault();
  sending = true;
  setTimeout(() => (sending = false), 10000); // the reviewer may have stopped the request
});
addEventListener("pageshow", () => (sending = false));

const tickAll = document.getElementById("tick-all");
if (tickAll) {
  const boxes = all(".row [name=id]");
  const inBulk = boxes.filter((box) => !("alone" in box.dataset));
  const recount = () => {
    const counts = { approve: inBulk.filter((box) => box.checked).length, reject: boxes.filter((box) => box.checked).length };
    for (const count of all("[data-count]")) {
      count.textContent = counts[count.dataset.count];
      count.closest("button").disabled = !counts[count.dataset.count];
    }
    document.querySelector(".with-ticks").hidden = !counts.reject;
    tickAll.checked = counts.reject === boxes.length;
    tickAll.indeterminate = counts.reject > 0 && !tickAll.checked;
  };
  tickAll.addEventListener("change", () => {
    boxes.forEach((box) => (box.checked = tickAll.checked));
    recount();
  });
  boxes.forEach((box) => box.addEventListener("change", recount));
  addEventListener("pageshow", recount);
  recount();
}

// The button says so once the price is no longer the one in the table.
const correction = document.getElementById("correction");
const corrected = document.querySelector("[data-corrected]");
if (correction && corrected.hidden) {
  correction.addEventListener("input", () => {
    corrected.hidden = all("input", correction).every((input) => input.value === input.defaultValue);
  });
}

const syncing = document.querySelector("[data-syncing]");
if (syncing) {
  const watch = setInterval(async () => {
    const answer = await fetch("/sync").catch(() => null);
    if (!answer?.ok || (await answer.json()).running) return;
    clearInterval(watch);
    syncing.classList.add("done");
    syncing.firstElementChild.textContent = "The sync has ended.";
    if (!document.activeElement.matches("input")) location.reload();
  }, 1000);
}
