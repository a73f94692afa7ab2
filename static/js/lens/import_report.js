/** What an import of marks took, what it skipped, and how the file's lens differs. */

import { h } from "../core/dom.js";
import { counted } from "../core/words.js";
import { iconButton } from "../parts/icons.js";

const listFormat = new Intl.ListFormat("en-GB");
const list = (sentences, attributes) => h("ul", attributes, sentences.map((sentence) => h("li", {}, sentence)));

function amounts({ judgements, pairs, clicks }, outcome) {
  const kinds = [[judgements, "search", "searches"], [pairs, "pair"], [clicks, "click record"]];
  return kinds.filter(([tally]) => tally[outcome]).map(([tally, ...nouns]) => counted(tally[outcome], ...nouns));
}

export function importReport(answer, fileName, close) {
  const { skipped_marks, unknown_images, differences, problems } = answer;
  const [imported, present] = [amounts(answer, "imported"), amounts(answer, "already_present")];
  const skipped = [skipped_marks && counted(skipped_marks, "mark"), ...amounts(answer, "skipped")].filter(Boolean);
  const sentences = [
    imported.length && `Imported ${listFormat.format(imported)}.`,
    present.length && `The lens had ${listFormat.format(present)} already.`,
    skipped.length && `Skipped ${listFormat.format(skipped)}.`,
    unknown_images && `The file names ${counted(unknown_images, "picture")} that could not be found in this library. Add ${unknown_images === 1 ? "it" : "them"} and import the file again to get the rest.`,
    ...differences,
  ].filter(Boolean);
  const outcome = !imported.length ? "Nothing was imported from" : skipped.length ? "Imported only a part of" : "Imported";
  return h(
    "section",
    { class: `card imported ${skipped.length || differences.length ? "partly" : ""}` },
    h("h2", {}, `${outcome} “${fileName}”`),
    sentences.length > 0 && list(sentences),
    problems.length > 0 && h("details", {}, h("summary", {}, "What could not be used"), list(problems, { tabindex: 0 })),
    iconButton("close", "Close this report", close),
  );
}
