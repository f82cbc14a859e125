// What surrounds the text: the counts, the types, the model, the box to try it, and the list of labelled texts.

import { call } from "./api.js";
import { byId, counted, element, marked } from "./dom.js";

const ENOUGH_MENTIONS = 5;
const PAGE_SIZE = 20;
const PHASES = {
  loading: ["loading", "You can label already; suggestions follow."],
  empty: ["waiting", "It starts to suggest after your first entity."],
  learning: ["learning", null],
  ready: ["up to date", null],
};

export function keyOf(index) {
  return index < 20 ? [element("kbd", {}, `${index < 10 ? "" : "⇧"}${(index + 1) % 10}`)] : [];
}

export function drawCounts({ file, labelled, remaining, skipped }) {
  byId("file").textContent = file;
  byId("counts").textContent = `${labelled.toLocaleString("en")} labelled · ${remaining.toLocaleString("en")} to go`;
  Object.assign(byId("unskip"), { hidden: !skipped, textContent: `Bring back ${skipped} skipped` });
  document.title = `${file} · hf-psdc`;
}

export function drawTypes(types, { colourOf, pick, rename, remove }) {
  const rows = types.map(({ name, mentions }, index) => {
    const few = mentions < ENOUGH_MENTIONS;
    const title = few ? `About ${ENOUGH_MENTIONS} mentions work much better` : "";
    return element(
      "li",
      { colour: colourOf(name) },
      element("button", { className: "type", onclick: () => pick(name) }, ...keyOf(index), element("span", {}, name)),
      element("button", { className: "tool", label: `Rename ${name}`, onclick: () => rename(name) }, "✎"),
      element("button", { className: "tool", label: `Remove ${name}`, hidden: mentions > 0, onclick: () => remove(name) }, "×"),
      element("span", { className: few ? "count few" : "count", title }, String(mentions)),
    );
  });
  byId("types").replaceChildren(...rows);
}

export function drawModel({ model, types }) {
  const [phase, note] = PHASES[model.phase];
  const fitting = model.fit_seconds !== null;
  const nothing = !types.some(({ mentions }) => mentions);
  const tuning =
    model.tuned_on === null
      ? "It learns from each example at once. A full fit also tunes the encoder, while you go on."
      : `It learns from each example at once. The last full fit saw ${counted(model.tuned_on, "example")}.`;
  Object.assign(byId("phase"), { textContent: phase, className: model.phase });
  byId("model-note").textContent = note ?? tuning;
  Object.assign(byId("model-error"), { hidden: !model.error, textContent: model.error });
  Object.assign(byId("fit"), {
    disabled: nothing || fitting,
    textContent: fitting ? `Fitting… ${model.fit_seconds} s` : "Full fit",
  });
  Object.assign(byId("save"), {
    disabled: nothing || model.saving,
    textContent: !model.saving ? "Save model" : fitting ? "Saves after fit" : "Saving…",
    title: `Save to ${model.out}`,
  });
  byId("saved").textContent = model.saved && !model.saving ? `Saved to ${model.out}` : "";
}

// Keeps one run of `task` in flight, and runs it once more if it was asked for meanwhile.
function oneAtATime(task) {
  let running = false;
  let again = false;
  return async function run() {
    again = running;
    if (running) return;
    running = true;
    await task().finally(() => (running = false));
    if (again) run();
  };
}

// Returns a function that tags the box's text afresh.
export function watchTryBox(colourOf) {
  const note = (text) => [element("span", { className: "caption" }, text)];
  const refresh = oneAtATime(async () => {
    const text = byId("try").value;
    let shown = [];
    try {
      if (text.trim()) {
        const { tags } = await call("tag", { text });
        shown = tags ? marked(text, tags, colourOf) : note("The model has learned nothing yet.");
      }
    } catch (error) {
      shown = note(error.status ? error.message : "");
    }
    byId("tried").replaceChildren(...shown);
  });
  byId("try").oninput = refresh;
  return refresh;
}

// Returns a function that lists the labelled texts afresh, given the server's state.
export function watchLabelled(colourOf, open) {
  let limit = PAGE_SIZE;
  const refresh = oneAtATime(async () => {
    const query = new URLSearchParams({ query: byId("search").value, unchecked: byId("unchecked").checked, limit: limit + 1 });
    const items = await call(`examples?${query}`).catch(() => null);
    if (!items) return;
    const rows = items.slice(0, limit).map(({ id, text, entities }) => {
      const properties = { className: "marked", dir: "auto", title: "Open this text", onclick: () => open(id) };
      return element("li", {}, element("button", properties, ...marked(text, entities, colourOf)));
    });
    const nothing = byId("search").value ? "No labelled text matches." : "Texts that you accept are listed here.";
    byId("labelled").replaceChildren(...(rows.length ? rows : [element("li", { className: "caption" }, nothing)]));
    byId("more").hidden = items.length <= limit;
  });
  byId("search").oninput = byId("unchecked").onchange = refresh;
  byId("more").onclick = () => {
    limit += 5 * PAGE_SIZE;
    refresh();
  };
  return ({ unchecked }) => {
    byId("unchecked-label").hidden = !unchecked;
    byId("unchecked-label").lastElementChild.textContent = `${unchecked} not checked for newer types`;
    byId("unchecked").checked &&= unchecked > 0;
    refresh();
  };
}
