import { Chart, count, duration } from "./chart.js";
import { setText, showTables } from "./tables.js";

/**
 * @typedef {object} Report
 * @property {string} pipeline
 * @property {number} checkpoint
 * @property {string} position
 * @property {?number} lag_seconds
 * @property {number} [rows_read]
 * @property {string} [problem]
 * @property {{node: string, leader: string, members: {node: string, address: string}[]}} [cluster]
 * @property {import("./tables.js").Table[]} tables
 */

const refreshMillis = 2000;
const timeoutMillis = 10000;

/** @param {string} id */
const byID = (id) => document.getElementById(id);
const lagChart = new Chart(byID("lag").closest("figure"), duration);
const rateChart = new Chart(byID("rate").closest("figure"), count);

/** @type {?{at: number, report: Report}} */
let last = null;

/** @returns {Promise<?Report>} null if the daemon wants a token */
async function fetchReport() {
  const token = sessionStorage.getItem("token");
  const response = await fetch("api/v1/status", {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(timeoutMillis),
  });
  if (response.status === 401) return null;
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.json();
}

/** @param {string} text */
function showProblem(text) {
  setText(byID("problem"), text);
  byID("problem").hidden = !text;
}

/**
 * A count falls or jumps when another process starts to lead, which is no rate.
 * @param {number} at
 * @param {Report} report
 */
function rowsPerSecond(at, report) {
  if (!last || last.report.cluster?.leader !== report.cluster?.leader) return null;
  const rows = (report.rows_read ?? 0) - (last.report.rows_read ?? 0);
  return rows < 0 ? null : (1000 * rows) / (at - last.at);
}

/** @param {Report} report */
function show(report) {
  const at = performance.now();
  lagChart.add(at, report.lag_seconds);
  rateChart.add(at, rowsPerSecond(at, report));
  last = { at, report };

  document.title = `${report.pipeline} · cdc-sinkd`;
  setText(byID("pipeline"), report.pipeline);
  setText(byID("position"), report.checkpoint ? `Checkpoint ${report.checkpoint} at ${report.position}` : "No checkpoint yet");
  showProblem(report.problem ?? "");
  byID("members").replaceChildren(
    ...(report.cluster?.members ?? []).map((member) => {
      const item = document.createElement("li");
      const leads = member.node === report.cluster.leader;
      item.textContent = member.node + (leads ? " leads" : "") + (member.node === report.cluster.node ? " (this node)" : "");
      item.title = member.address;
      item.classList.toggle("leader", leads);
      return item;
    }),
  );
  showTables(report.tables, byID("search").value);
}

async function refresh() {
  try {
    const report = await fetchReport();
    document.body.classList.remove("stale");
    byID("login").hidden = report !== null;
    document.querySelector("main").hidden = report === null;
    if (report) show(report);
    else showProblem(sessionStorage.getItem("token") ? "That is not the token." : "");
  } catch (error) {
    document.body.classList.add("stale");
    showProblem(`The daemon does not answer (${error.message}). Trying again.`);
    for (const chart of [lagChart, rateChart]) chart.add(performance.now(), null);
  }
  setTimeout(refresh, refreshMillis);
}

byID("search").addEventListener("input", () => showTables(last.report.tables, byID("search").value));
byID("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byID("token").value.trim());
});
refresh();
