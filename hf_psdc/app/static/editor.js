// One text, its entities and the selection in it. All offsets count code points.

import { element } from "./dom.js";
import { unitsOf } from "./units.js";

const overlap = (one, other) => one.start < other.end && other.start < one.end;

export class Editor {
  text = "";
  entities = [];
  byLetter = false;
  // The selection runs between two ranges, each a unit or an entity. `focus` is the end that moves.
  #anchor = null;
  #focus = null;
  #dragging = false;
  #units = [];
  #nodes = new Map();

  // `onEdit` is given the entities that an edit asks for, and `onSelect` is called when the selection changes.
  constructor(root, { colourOf, onEdit, onSelect }) {
    Object.assign(this, { root, colourOf, onEdit, onSelect });
    root.addEventListener("pointerdown", (event) => this.#press(event));
    addEventListener("pointermove", (event) => this.#drag(event));
    addEventListener("pointerup", () => this.#release());
    addEventListener("pointercancel", () => this.#release());
  }

  show(text, entities) {
    Object.assign(this, { text, entities });
    this.#anchor = this.#focus = null;
    this.#dragging = false;
    this.draw();
  }

  get selection() {
    if (!this.#anchor) return null;
    const ends = [this.#anchor, this.#focus];
    return { start: Math.min(...ends.map((end) => end.start)), end: Math.max(...ends.map((end) => end.end)) };
  }

  get selectedEntity() {
    const selection = this.selection;
    return this.entities.find(({ start, end }) => start === selection?.start && end === selection.end);
  }

  get selectedText() {
    const selection = this.selection;
    return selection ? Array.from(this.text).slice(selection.start, selection.end).join("") : "";
  }

  // Where the selection ends on the screen, once the mouse has let go of it.
  get selectionBox() {
    const last = this.#dragging ? null : [...this.root.querySelectorAll(".unit.selected")].at(-1);
    return last?.getBoundingClientRect();
  }

  select(anchor, focus = anchor) {
    [this.#anchor, this.#focus] = [anchor, focus];
    this.#paint();
  }

  // Makes the selection an entity, in place of those that it overlaps. The arrow keys go on from there.
  setType(label) {
    const entity = { ...this.selection, label };
    const others = this.entities.filter((other) => !overlap(other, entity));
    this.onEdit([...others, entity].sort((one, other) => one.start - other.start));
    this.cursor = entity;
  }

  remove(range = this.selection) {
    if (!range || !this.entities.some((entity) => overlap(entity, range))) return;
    this.onEdit(this.entities.filter((entity) => !overlap(entity, range)));
    this.cursor = range;
  }

  // Selects the next word or entity in `direction`, 1 or -1; or moves one end of the selection by a word.
  step(direction, extend) {
    const words = this.#units.filter((unit) => unit.kind !== "blank");
    if (extend && this.selectedEntity && this.#anchor === this.#focus) {
      const inside = words.filter((word) => overlap(word, this.#anchor));
      [this.#anchor, this.#focus] = [inside[0], inside.at(-1)];
    }
    const from = (extend ? this.#focus : this.selection) ?? this.cursor;
    const next =
      direction > 0
        ? words.find((word) => !from || word.start >= from.end)
        : words.findLast((word) => !from || word.end <= from.start);
    if (!next) return;
    if (extend && this.#anchor) this.select(this.#anchor, next);
    else this.select(this.#entityAt(next) ?? next);
    this.root.querySelector(".unit.selected")?.scrollIntoView({ block: "nearest" });
  }

  draw() {
    const edges = [...this.entities, ...(this.selection ? [this.selection] : [])];
    this.#units = unitsOf(this.text, new Set(edges.flatMap(({ start, end }) => [start, end])), this.byLetter);
    this.#nodes = new Map();
    this.root.replaceChildren();
    let parent = this.root;
    for (const unit of this.#units) {
      const entity = this.#entityAt(unit);
      if (entity?.start === unit.start) parent = this.root.appendChild(this.#mark(entity));
      this.#nodes.set(parent.appendChild(element("span", { className: `unit ${unit.kind}` }, unit.text)), unit);
      if (entity?.end === unit.end) {
        parent.append(this.#tag(entity));
        parent = this.root;
      }
    }
    this.#paint();
  }

  #entityAt(unit) {
    return this.entities.find((entity) => overlap(entity, unit));
  }

  #mark(entity) {
    const suggested = entity.score !== undefined;
    const title = suggested ? `Suggested, with a score of ${entity.score.toFixed(2)}` : "";
    return element("mark", { colour: this.colourOf(entity.label), className: suggested ? "suggested" : "", title });
  }

  #tag(entity) {
    const onclick = () => this.remove(entity);
    const remove = element("button", { label: `Remove this ${entity.label}`, tabIndex: -1, onclick }, "×");
    const tag = element("small", {}, entity.label, remove);
    tag.onpointerdown = (event) => event.target === remove || this.select(entity);
    return tag;
  }

  #paint() {
    const selection = this.selection;
    for (const [node, unit] of this.#nodes) node.classList.toggle("selected", !!selection && overlap(unit, selection));
    this.onSelect();
  }

  #press(event) {
    if (event.button !== 0 || event.target.closest("small")) return;
    const unit = this.#nodes.get(event.target);
    this.#dragging = !!unit && unit.kind !== "blank";
    if (!this.#dragging) this.select((unit && this.#entityAt(unit)) ?? null);
    else this.select(event.shiftKey && this.#anchor ? this.#anchor : unit, unit);
  }

  #drag(event) {
    if (!this.#dragging) return;
    const unit = this.#nodes.get(document.elementFromPoint(event.clientX, event.clientY));
    if (unit && unit.kind !== "blank" && unit !== this.#focus) this.select(this.#anchor, unit);
  }

  // A click on one word of an entity means the entity.
  #release() {
    if (!this.#dragging) return;
    this.#dragging = false;
    const entity = this.#anchor && this.#anchor === this.#focus && !this.byLetter && this.#entityAt(this.#anchor);
    if (entity) this.select(entity);
    else this.#paint();
  }
}
