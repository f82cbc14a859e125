// Cutting a text into what the mouse and the arrow keys select.

const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });
const LETTER = /^[\p{L}\p{N}]/u;
// In these scripts an entity may start at any character: they have no spaces, or attach particles to names.
const UNSPACED =
  /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}ー]/u;
const BLANK = /^[\s\u001c-\u001f\u0085\u200b\ufeff]+$/u;

// Words, or else single characters as a reader sees them, with offsets in code points. None crosses an offset in `cuts`.
export function unitsOf(text, cuts, byLetter) {
  const units = [];
  let offset = 0;
  for (const { segment } of graphemes.segment(text)) {
    const kind = BLANK.test(segment) ? "blank" : LETTER.test(segment) && !UNSPACED.test(segment) ? "word" : "sign";
    let joins = units.at(-1)?.kind === kind && (kind === "blank" || (kind === "word" && !byLetter));
    for (const character of segment) {
      if (!joins || cuts.has(offset)) units.push({ kind, text: "", start: offset });
      units.at(-1).text += character;
      units.at(-1).end = ++offset;
      joins = true;
    }
  }
  return units;
}
