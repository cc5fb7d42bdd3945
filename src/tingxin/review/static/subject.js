// One subject's page: playing, deciding and the keyboard. The server renders everything shown.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const page = byId("case").dataset;

function showFailure(message) {
  byId("failure").textContent = message;
  byId("failure").hidden = !message;
}

// Playing

const LEAD_SECONDS = 0.25; // a recogniser's times can clip the first and last syllables
const players = all("audio");
let excerpt = null; // {player, from, to} while a quote is playing

function play({ dataset }) {
  const player = players.find((audio) => audio.closest(".task").dataset.task === dataset.play);
  if (!player) return;
  const from = Math.max(Number(dataset.from) - LEAD_SECONDS, 0);
  excerpt = dataset.to ? { player, from, to: Number(dataset.to) + LEAD_SECONDS } : null;
  player.currentTime = from;
  player.play().catch((error) => error.name === "AbortError" || showFailure(page.unplayable));
}

function followAlong(player) {
  const times = all(".when [data-from]", player.closest(".task"));
  const now = times.findLast((time) => time.dataset.from <= player.currentTime + LEAD_SECONDS + 0.05);
  for (const time of times) {
    const isHeard = !player.paused && time.dataset.from === now?.dataset.from;
    time.closest(".turn").classList.toggle("playing", isHeard);
  }
}

for (const player of players) {
  player.addEventListener("play", () => players.forEach((other) => other !== player && other.pause()));
  player.addEventListener("pause", () => followAlong(player));
  player.addEventListener("seeking", () => {
    // Whoever drags the slider wants to listen on.
    if (excerpt?.player === player && Math.abs(player.currentTime - excerpt.from) > 0.1) excerpt = null;
  });
  player.addEventListener("timeupdate", () => {
    if (excerpt?.player === player && player.currentTime >= excerpt.to) {
      excerpt = null;
      player.pause();
    }
    followAlong(player);
  });
}

// Saving

const NOTE_PAUSE_MS = 1000;
const note = byId("note");
let savedNote = note.value;
let noteTimer;
let saves = Promise.resolve(); // one at a time, so that they are stored in the order made
let waiting = 0;
let failures = 0;

function hasName() {
  if (!page.reviewer) askName();
  return Boolean(page.reviewer);
}

async function send(change) {
  const { subject, fingerprint, reviewer } = page;
  const response = await fetch(page.save, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ subject: JSON.parse(subject), fingerprint, reviewer, change }),
  }).catch(() => null);
  if (response?.ok) return "";
  return (await response?.json().catch(() => null))?.error ?? page.offline;
}

async function refresh() {
  const response = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  // New evidence is never slipped into a page that the reviewer has already read.
  if (fresh.getElementById("case")?.dataset.fingerprint !== page.fingerprint) return;
  const focused = document.activeElement;
  const region = focused.closest("[data-live]");
  for (const old of all("[data-live]")) {
    const replacement = fresh.getElementById(old.id);
    if (replacement && !replacement.isEqualNode(old)) old.replaceWith(replacement);
  }
  if (!focused.isConnected) (byId(focused.id) ?? byId(region.id)).focus({ preventScroll: true });
}

function save(change) {
  if (!hasName()) return;
  const light = byId("saving");
  if (waiting++ === 0) failures = 0;
  light.textContent = light.dataset.saving;
  saves = saves.then(async () => {
    const failure = await send(change);
    if (!failure && change.kind === "note") savedNote = change.value;
    if (failure) failures++;
    if (failure || !failures) showFailure(failure); // a later success must not hide a failure
    await refresh().catch(() => showFailure(failure || page.offline));
    if (--waiting === 0) light.textContent = failures ? "" : light.dataset.saved;
  });
}

function saveNote() {
  clearTimeout(noteTimer);
  if (waiting || note.value !== savedNote) save({ kind: "note", value: note.value });
}

const isUnsaved = () => waiting > 0 || note.value !== savedNote;
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

function saveVerdict(card, value) {
  save({ kind: "verdict", indicator: card.dataset.indicator, value });
}

function saveStatus(value) {
  save({ kind: "status", value, replaces: Number(byId("follow-up").dataset.replaces) || null });
}

async function leaveFor(address) {
  const wasUnsaved = isUnsaved();
  if (note.value !== savedNote) saveNote();
  await saves;
  if (!(wasUnsaved && failures)) location.assign(address);
}

note.addEventListener("click", hasName);
note.addEventListener("change", saveNote);
note.addEventListener("input", () => {
  byId("saving").textContent = "";
  clearTimeout(noteTimer);
  noteTimer = setTimeout(saveNote, NOTE_PAUSE_MS);
});
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());

// Marking

const markDialog = byId("mark-dialog");
const markForm = markDialog.querySelector("form");

/** The selected part of one task's transcript, with offsets in code points as the server counts. */
function selectedWords() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const parts = [];
  for (const piece of all("[data-start]").filter((element) => range.intersectsNode(element))) {
    const node = piece.firstChild;
    const from = range.startContainer === node ? range.startOffset : 0;
    const to = range.endContainer === node ? range.endOffset : node.length;
    if (from === to || !range.intersectsNode(node)) continue;
    const at = (units) => Number(piece.dataset.start) + [...node.data.slice(0, units)].length;
    const task = piece.closest(".task").dataset.task;
    parts.push({ task, start: at(from), end: at(to), text: node.data.slice(from, to) });
  }
  const own = parts.filter((part) => part.task === parts[0].task);
  if (!own.length) return null;
  const text = own.map((part) => part.text).join("");
  return new Option(text, `${own[0].start}:${own.at(-1).end}:${own[0].task}`);
}

function openMarking() {
  if (!byId("mark") || !hasName()) return;
  const selected = selectedWords();
  byId("selected-words").replaceChildren(...(selected ? [selected] : []));
  byId("selected-words").hidden = !selected;
  markForm.elements.place.value = selected?.value ?? "";
  markForm.elements.indicator.value = focusedCard()?.dataset.indicator ?? "";
  markDialog.showModal();
}

markForm.addEventListener("submit", () => save({ kind: "mark", ...Object.fromEntries(new FormData(markForm)) }));
// Pressing the button would otherwise clear the selection that it acts on.
byId("mark")?.addEventListener("mousedown", (event) => event.preventDefault());

// Pointer and keyboard

const focusedCard = () => document.activeElement.closest("[data-indicator]");

document.addEventListener("click", (event) => {
  const target = event.target.closest("button, mark[data-play], a[href]");
  if (!target) return;
  const { dataset } = target;
  const card = target.closest("[data-indicator]");
  if (dataset.verdict) saveVerdict(card, isPressed(target) ? "" : dataset.verdict);
  else if (dataset.status) saveStatus(isPressed(target) ? "" : dataset.status);
  else if (dataset.unmark) save({ kind: "mark", indicator: card.dataset.indicator, place: dataset.unmark, withdraw: true });
  else if (dataset.play && (target.tagName === "BUTTON" || getSelection().isCollapsed)) play(target);
  else if (target.id === "mark") openMarking();
  else if (target.href && isUnsaved() && !failures) {
    event.preventDefault();
    leaveFor(target.href);
  }
});

function moveFocus(step) {
  const cards = all("[data-indicator]");
  const at = cards.indexOf(focusedCard());
  cards.at(at < 0 ? 0 : (at + step) % cards.length).focus();
}

function playOrPause() {
  const playing = players.find((player) => !player.paused);
  const start = focusedCard()?.querySelector("[data-play]");
  if (playing) playing.pause();
  else if (start) play(start);
  else players[0]?.play();
}

const onFocusedCard = (value) => () => focusedCard() && saveVerdict(focusedCard(), value);
const KEYS = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  1: onFocusedCard("present"),
  2: onFocusedCard("absent"),
  3: onFocusedCard("unsure"),
  p: playOrPause,
  m: openMarking,
  c: () => hasName() && note.focus(),
  n: () => leaveFor(byId("next").href),
  // With Shift, so that a note typed outside its box cannot close a case.
  "Shift+e": () => saveStatus("escalated"),
  "Shift+f": () => saveStatus("follow_up"),
  "Shift+r": () => saveStatus("reviewed"),
};

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === note && event.key === "Escape") note.blur();
  const key = event.key.toLowerCase();
  const action = (event.shiftKey && KEYS[`Shift+${key}`]) || KEYS[key];
  if (action && !event.target.closest("textarea, dialog[open]")) {
    event.preventDefault();
    action();
  }
});
