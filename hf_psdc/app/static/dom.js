// Building elements. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const { colour, label, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  if (colour) made.style.setProperty("--colour", colour);
  if (label) made.setAttribute("aria-label", (made.title = label));
  made.append(...children);
  return made;
}

// A text with its entities, to read only. Offsets count code points, as Python's do, where a string counts UTF-16 units.
export function marked(text, entities, colourOf) {
  const characters = Array.from(text);
  const parts = [];
  let done = 0;
  for (const { start, end, label } of entities) {
    const mention = characters.slice(start, end).join("");
    parts.push(characters.slice(done, start).join(""));
    parts.push(element("mark", { colour: colourOf(label) }, mention, element("small", {}, label)));
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
