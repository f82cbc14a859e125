// The labelling loop: which text is shown, what happens to it, and how that is undone.

import { call, tab } from "./api.js";
import { byId, element } from "./dom.js";
import { Editor } from "./editor.js";
import { drawCounts, drawModel, drawTypes, keyOf, watchLabelled, watchTryBox } from "./panels.js";

const POLL_MILLISECONDS = 1000;
const COLOURS = 20;

let state = { types: [], model: {} };
// The text on show, as the server stores it, with the `draft` of its entities. Suggested ones have a `score`.
let current = null;
let busy = false;
// Ids in the order that Back walks through, and unaccepted work on the texts that were left.
let trail = [];
const drafts = new Map();
const undoing = [];

const typeNames = () => state.types.map(({ name }) => name);
const colourOf = (name) => `var(--type-${Math.max(0, typeNames().indexOf(name)) % COLOURS})`;
const plain = (entities) => entities.map(({ start, end, label }) => ({ start, end, label }));
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

const editor = new Editor(byId("text"), { colourOf, onEdit: edit, onSelect: drawMenu });
const retry = watchTryBox(colourOf);
const relist = watchLabelled(colourOf, (id) => act(() => open(id)));

function tell(message, isError = false) {
  const sentence = message && message[0].toUpperCase() + message.slice(1).replace(/\.?$/, ".");
  Object.assign(byId("message"), { textContent: sentence, className: isError ? "error" : "" });
}

// Runs one action at a time, so that a second Enter cannot accept a text that nobody has seen.
async function act(action) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    await action();
  } catch (error) {
    tell(error.message, true);
  } finally {
    document.body.ariaBusy = busy = false;
    drawActions();
  }
}

function adopt(next) {
  // A slow poll can come back after a later action.
  if (next.version < state.version) return;
  const earlier = state;
  state = next;
  drawCounts(state);
  drawModel(state);
  if (!same(earlier.types, state.types)) {
    drawTypes(state.types, { colourOf, pick, rename, remove });
    editor.draw();
  }
  if (earlier.version !== state.version) relist(state);
  if (earlier.model.generation !== state.model.generation) retry();
  drawActions();
}

function drawActions() {
  const place = trail.indexOf(current?.id);
  byId("back").disabled = place === 0 || !trail.length;
  byId("undo").disabled = !undoing.length;
  byId("clear").disabled = !current?.draft.length;
  byId("skip").disabled = byId("accept").disabled = !current;
  byId("accept").firstChild.textContent = current && !current.draft.length ? "No entities" : "Accept";
  byId("origin").textContent = current ? origin() : "";
  byId("text").hidden = !current;
  byId("done").hidden = !!current || state.remaining !== 0;
  byId("done").textContent = `Every text is labelled${state.skipped ? " or skipped" : ""}. Run a full fit, and save the model.`;
}

function origin() {
  if (!state.types.length) return "Start by naming the types that you want to find";
  if (current.unchecked.length) return `Labelled, but not yet checked for: ${current.unchecked.join(", ")}`;
  if (current.revision) return same(plain(current.draft), current.entities) ? "Labelled" : "Labelled; accept to keep your changes";
  if (current.draft.some((entity) => "score" in entity)) return "Correct the model’s suggestions, and mark what it missed";
  return "Select words, then pick their type";
}

function drawMenu() {
  const menu = byId("menu");
  const box = editor.selectionBox;
  menu.hidden = !box || !state.types.length;
  if (menu.hidden) return;
  const choices = typeNames().map((name, index) => {
    const properties = { className: "type", colour: colourOf(name), onclick: () => pick(name) };
    return element("button", properties, ...keyOf(index), element("span", {}, name));
  });
  if (editor.selectedEntity) {
    choices.push(element("button", { className: "type", onclick: () => editor.remove() }, element("kbd", {}, "Del"), "Remove"));
  }
  menu.replaceChildren(...choices);
  const card = menu.parentElement.getBoundingClientRect();
  menu.style.left = "0";
  menu.style.left = `${Math.max(8, Math.min(box.left - card.left - 24, card.width - menu.offsetWidth - 8))}px`;
  menu.style.top = `${box.bottom - card.top + 10}px`;
}

function display(item, tags = null) {
  if (current?.edited) drafts.set(current.id, current);
  const kept = drafts.get(item?.id);
  drafts.delete(item?.id);
  // Work that was left keeps the revision that it started from, so it cannot overwrite what another tab stored since.
  const work = kept ? { draft: kept.draft, revision: kept.revision } : { draft: item?.entities };
  current = item && { ...item, ...work, edited: !!kept, tagged: false };
  if (item && !trail.includes(item.id)) trail.push(item.id);
  editor.cursor = null;
  editor.show(current?.text ?? "", current?.draft ?? []);
  if (tags) suggest(tags);
  else tagLate();
  drawActions();
  if (byId("text").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

// Adds the model's entities, but never once the user has begun, and to a labelled text only of types it was not checked for.
function suggest(tags) {
  if (current.edited || editor.selection) return;
  const wanted = current.revision ? current.unchecked : typeNames();
  const isFree = (tag) => current.entities.every(({ start, end }) => end <= tag.start || tag.end <= start);
  const added = tags.filter((tag) => wanted.includes(tag.label) && isFree(tag));
  current.draft = [...current.entities, ...added].sort((one, other) => one.start - other.start);
  current.tagged = true;
  editor.show(current.text, current.draft);
  drawActions();
}

// For a text that came before the model was ready.
async function tagLate() {
  const asked = current;
  if (!asked || asked.tagged || asked.edited || asked.asking || state.model.phase !== "ready") return;
  if (asked.revision && !asked.unchecked.length) return;
  asked.asking = true;
  const { tags } = await call("tag", { text: asked.text }).catch(() => ({}));
  asked.asking = false;
  if (tags && asked === current && !busy) suggest(tags);
}

async function open(id) {
  display(await call(`texts/${id}`));
}

// Goes on along the trail after Back, and to a new text at its end.
async function advance() {
  const later = current && trail[trail.indexOf(current.id) + 1];
  if (later && current.walked) return walkTo(later);
  const answer = await call("next", { tab });
  adopt(answer.state);
  trail = trail.filter((id) => id !== answer.item?.id);
  display(answer.item, answer.tags);
}

async function walkTo(id) {
  await open(id);
  current.walked = true;
}

function setDraft(entities) {
  Object.assign(current, { draft: entities, edited: true });
  editor.show(current.text, entities);
  drawActions();
}

function edit(entities) {
  if (busy) return;
  const { id, draft } = current;
  undoing.push(async () => {
    if (current?.id !== id) await walkTo(id);
    setDraft(draft);
  });
  setDraft(entities);
  tell("");
}

function pick(name) {
  if (editor.selection) editor.setType(name);
  else tell("select some words first, then pick their type");
}

async function accept() {
  if (!current) return;
  if (!state.types.length) return tell("name at least one type first", true);
  if (editor.selection && !editor.selectedEntity) return tell("pick a type for the selection, or drop it with Esc", true);
  const { id, draft, entities, revision, unchecked } = current;
  const types = typeNames();
  let answer;
  try {
    answer = await call(`texts/${id}/accept`, { entities: plain(draft), types, revision });
  } catch (error) {
    if (error.status === 409) await showStored(error);
    throw error;
  }
  const stored = answer.item.revision;
  undoing.push(async () => {
    const before = { entities, types: types.filter((name) => !unchecked.includes(name)), revision: stored };
    if (revision) adopt((await call(`texts/${id}/accept`, before)).state);
    else adopt(await call(`texts/${id}/withdraw`, { revision: stored }));
    await walkTo(id);
    current.revision = revision;
    setDraft(draft);
    tell(revision ? "the earlier labels are back in the file" : "taken out of the file again");
  });
  Object.assign(current, answer.item, { edited: false });
  adopt(answer.state);
  tell(`stored in ${state.file}`);
  await advance();
}

// After a conflict, shows what is stored. The tab's own version is one Undo away.
async function showStored(error) {
  const { id, draft, revision } = current;
  const item = await call(`texts/${id}`);
  if (item.revision === revision) return;
  current.edited = false;
  display(item);
  undoing.push(async () => {
    await walkTo(id);
    setDraft(draft);
  });
  error.message += ". This is what is stored now; Undo brings back your version";
}

async function skip() {
  if (!current) return;
  const { id, revision } = current;
  if (!revision) {
    adopt(await call(`texts/${id}/skip`, { skipped: true }));
    undoing.push(async () => {
      adopt(await call(`texts/${id}/skip`, { skipped: false }));
      await walkTo(id);
    });
  }
  tell(revision ? "" : "skipped");
  await advance();
}

async function back() {
  const earlier = trail[(current ? trail.indexOf(current.id) : trail.length) - 1];
  tell("");
  if (earlier) await walkTo(earlier);
}

async function undo() {
  const step = undoing.pop();
  tell("");
  try {
    await step?.();
  } catch (error) {
    if (!error.status) undoing.push(step);
    throw error;
  }
}

function rename(name) {
  const to = prompt(`Rename “${name}” in every example to:`, name)?.trim();
  if (!to || to === name) return;
  act(async () => {
    adopt(await call("types/rename", { name, to }));
    await retype((entity) => [entity.label === name ? { ...entity, label: to } : entity]);
  });
}

function remove(name) {
  act(async () => {
    adopt(await call("types/remove", { name }));
    await retype((entity) => (entity.label === name ? [] : [entity]));
  });
}

// Carries a change of types into unaccepted work. Undo cannot reach back past it.
async function retype(change) {
  undoing.length = 0;
  for (const work of [current, ...drafts.values()].filter(Boolean)) {
    work.draft = work.draft.flatMap(change);
    if (work.revision) Object.assign(work, await call(`texts/${work.id}`));
  }
  if (current) editor.show(current.text, current.draft);
}

function toggleLetters(on) {
  byId("letters").checked = editor.byLetter = on;
  editor.draw();
}

byId("add-type").onsubmit = async (event) => {
  event.preventDefault();
  const input = event.target.elements.namedItem("name");
  const names = input.value.split(",").map((name) => name.trim()).filter(Boolean);
  input.value = "";
  if (!names.length || editor.selection) byId("text").focus();
  try {
    for (const name of names) adopt(await call("types/add", { name }));
    tell("");
    if (editor.selection && names.length === 1) editor.setType(names[0]);
  } catch (error) {
    tell(error.message, true);
  }
};

const COMMANDS = {
  accept: () => act(accept),
  skip: () => act(skip),
  back: () => act(back),
  undo: () => act(undo),
  clear: () => current?.draft.length && edit([]),
  fit: () => act(async () => adopt(await call("fit", {}))),
  save: () => act(async () => adopt(await call("save", {}))),
  unskip: () =>
    act(async () => {
      adopt(await call("unskip", {}));
      if (!current) await advance();
    }),
};
for (const [id, command] of Object.entries(COMMANDS)) byId(id).onclick = command;
byId("letters").onchange = (event) => toggleLetters(event.target.checked);

const KEYS = {
  enter: COMMANDS.accept,
  s: COMMANDS.skip,
  b: COMMANDS.back,
  u: COMMANDS.undo,
  c: COMMANDS.clear,
  l: () => toggleLetters(!editor.byLetter),
  escape: () => editor.select(null),
  delete: () => editor.remove(),
  backspace: () => editor.remove(),
  arrowleft: (event) => editor.step(-forward(), event.shiftKey),
  arrowright: (event) => editor.step(forward(), event.shiftKey),
};
const forward = () => (getComputedStyle(editor.root).direction === "rtl" ? -1 : 1);

// The digit that a key types; or else, as on French keyboards and with Shift, the one that is printed on it.
function typeIndex({ key, code, shiftKey }) {
  const typed = /^\d$/.test(key);
  const digit = typed ? key : /^Digit(\d)$/.exec(code)?.[1];
  return digit && ((Number(digit) + 9) % 10) + (shiftKey && !typed ? 10 : 0);
}

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (event.target.matches("textarea, input:not([type=checkbox])")) {
    if (key === "escape") byId("text").focus();
    return;
  }
  if (event.altKey || (key === "enter" && event.target.matches("button, summary"))) return;
  const name = typeNames()[typeIndex(event)];
  const undoes = key === "z" && !event.shiftKey && COMMANDS.undo;
  const command = event.ctrlKey || event.metaKey ? undoes : name ? () => pick(name) : KEYS[key];
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) command(event);
});

// A control that was clicked with the mouse must not keep the focus, or the next Enter would press it again.
addEventListener("click", (event) => {
  if (event.detail && !event.target.closest("form")) event.target.closest("button, summary")?.blur();
});
byId("add-type").lastElementChild.onclick = () => byId("add-type").firstElementChild.focus();
addEventListener("copy", (event) => {
  if (!current || String(getSelection()) || document.activeElement.matches("textarea, input")) return;
  event.clipboardData.setData("text/plain", editor.selectedText || current.text);
  event.preventDefault();
});
addEventListener("resize", drawMenu);
addEventListener("pagehide", () => call("state", { tab }, { keepalive: true }).catch(() => {}));

async function start() {
  trail = (await call("examples?limit=200")).map(({ id }) => id).reverse();
  await advance();
  if (!state.types.length) byId("add-type").firstElementChild.focus();
}

async function poll() {
  try {
    adopt(await call("state", { tab, showing: current?.id }));
    byId("offline").hidden = true;
    if (!current && state.remaining) act(advance);
    tagLate();
  } catch (error) {
    byId("offline").hidden = !!error.status;
    if (error.status) tell(error.message, true);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

await act(start);
poll();
