// Names and reasons are users' text, so they reach the document only through textContent.
import { count } from "./chart.js";

/**
 * @typedef {object} Table
 * @property {string} source
 * @property {string} sink
 * @property {string} state
 * @property {string} reason
 * @property {number} copies
 * @property {{rows: number, estimated_rows: number}} [copy]
 * @property {string[]} [differences]
 * @property {Object<string, string>} [renamed_columns]
 */

const byUrgency = ["parked", "copying", "paused", "streaming", "dropped"];
const body = document.getElementById("tables");

/**
 * Writes only what has changed, so that a selection outlasts a refresh.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {Table[]} tables
 * @param {string} search words that must all occur
 */
export function showTables(tables, search) {
  const words = search.toLowerCase().split(/\s+/);
  const shown = tables
    .filter((table) => {
      const text = [table.source, table.sink, table.state, table.reason].join("\n").toLowerCase();
      return words.every((word) => text.includes(word));
    })
    .sort((a, b) => byUrgency.indexOf(a.state) - byUrgency.indexOf(b.state));
  const rows = [...body.children];
  for (const surplus of rows.splice(shown.length)) surplus.remove();
  shown.forEach((table, i) => {
    fill(rows[i] ?? body.appendChild(document.getElementById("table-row").content.firstElementChild.cloneNode(true)), table);
  });
  document.getElementById("none").hidden = shown.length > 0;

  const counts = byUrgency
    .map((state) => [tables.filter((table) => table.state === state).length, state])
    .filter(([n]) => n > 0)
    .map(([n, state]) => `${count(n)} ${state}`);
  setText(document.getElementById("counts"), counts.join(" · "));
}

/**
 * @param {HTMLElement} row
 * @param {Table} table
 */
function fill(row, table) {
  // A parked table's reason ends in its fix.
  const fixAt = table.state === "parked" ? table.reason.lastIndexOf("; ") : -1;
  const details = [fixAt < 0 ? table.reason : table.reason.slice(0, fixAt), ...(table.differences ?? [])];
  for (const [from, to] of Object.entries(table.renamed_columns ?? {})) details.push(`the column ${from} is named ${to}`);

  const progress = row.querySelector("progress");
  progress.hidden = !table.copy;
  if (table.copy) {
    const { rows, estimated_rows: estimate } = table.copy;
    progress.value = rows / Math.max(rows, estimate, 1);
    details.unshift(rows > estimate ? `${count(rows)} rows` : `${count(rows)} of about ${count(estimate)} rows`);
  }
  row.dataset.state = table.state;
  setText(row.querySelector(".source"), table.source);
  setText(row.querySelector(".sink"), table.sink === table.source ? "" : `as ${table.sink}`);
  setText(row.querySelector(".state"), table.state);
  setText(row.querySelector(".copies"), String(table.copies));
  setText(row.querySelector(".details"), details.filter(Boolean).join("\n"));
  setText(row.querySelector(".fix"), fixAt < 0 ? "" : `Fix: ${table.reason.slice(fixAt + 2)}`);
}
