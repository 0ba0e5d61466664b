// The page of `deputy conform`: a matrix of subjects by types, and the cases of the chosen cell.

const STATES = ["crashed", "failed", "unexpected", "known", "inconclusive", "passed", "declined"]; // the most urgent first
const unexpected = new Set(report.unexpected_passes);

function stateOf(test) {
  if (unexpected.has(test.name)) return "unexpected";
  return test.known && (test.result === "failed" || test.result === "crashed") ? "known" : test.result;
}

const cases = report.cases.map((test) => ({ ...test, state: stateOf(test) }));
cases.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
const needsAttention = (test) => STATES.indexOf(test.state) < STATES.indexOf("known");

function caseRow(test) {
  const label = { known: `${test.result}, known`, unexpected: "passed unexpectedly" }[test.state] ?? test.result;
  return html("div.row.case", {},
    html("span.title", {}, test.name),
    html(`span.verdict.${test.state}`, {}, label),
    test.message ? html("span.note", {}, test.message) : null);
}

const details = html("aside.details.wide");
let chosenCell = null;

function showCases(title, tests, cell = null) {
  chosenCell?.classList.remove("selected");
  chosenCell = cell;
  cell?.classList.add("selected");
  fill(details, html("h3", {}, title, " ", muted(countOf(tests.length, "case"))), longList(tests, caseRow));
  details.scrollTop = 0;
}

// Each state's share of some cases.
function shares(tests) {
  return html("span.shares", {}, [...groupBy(tests, (test) => test.state)].map(([state, same]) =>
    html(`span.${state}`, { style: `flex-grow: ${same.length}` })));
}

// It has the colour of its most urgent case, and says how many passed.
function matrixCell(title, tests) {
  if (tests === undefined) return html("td");
  const passed = tests.filter((test) => test.result === "passed").length;
  const counts = [...groupBy(tests, (test) => test.state)].map(([state, same]) => `${same.length} ${state}`);
  const cell = html(`button.cell.${tests[0].state}`, {
    title: `${title}: ${counts.join(", ")}`,
    click: () => showCases(title, tests, cell),
  }, passed === tests.length ? passed : `${passed}/${tests.length}`, counts.length > 1 && shares(tests));
  return html("td", {}, cell);
}

// Operators come before patterns and life cycles, and the commonest types first.
function matrix(tests) {
  if (tests.length === 0) return html("p.muted", {}, "No case matches.");
  const rows = [...groupBy(tests, (test) => test.subject)];
  rows.sort(([a], [b]) => a.includes("/") - b.includes("/") || a.localeCompare(b, "en"));
  const columns = [...groupBy(tests, (test) => test.types)].sort((a, b) => b[1].length - a[1].length);
  const heading = (scope, [name, members]) =>
    html("th", { scope }, html("button", { click: () => showCases(name, members) }, name));
  return html("table", {},
    html("thead", {}, html("tr", {}, html("td"), columns.map((column) => heading("col", column)))),
    html("tbody", {}, rows.map(([subject, members]) => {
      const byTypes = groupBy(members, (test) => test.types);
      return html("tr", {}, heading("row", [subject, members]),
        columns.map(([types]) => matrixCell(`${subject} · ${types}`, byTypes.get(types))));
    })));
}

const stage = html("div.matrix");
const search = searchBox("Search cases", { input: refresh });
let filter = null; // one of `filters`

const filters = [
  ...["passed", "failed", "crashed", "declined", "inconclusive"]
    .map((result) => [result, result, (test) => test.result === result]),
  ["known", "known", (test) => test.state === "known"],
  ["unexpected", "passed unexpectedly", (test) => test.state === "unexpected"],
].map(([state, label, accepts]) => {
  const count = cases.filter(accepts).length;
  const click = () => {
    filter = filter === made ? null : made;
    refresh();
  };
  const button = html(`button.filter.${state}`, { click }, html("b", {}, number(count)), " ", label);
  button.disabled = count === 0;
  const made = { label, accepts, button };
  return made;
});

// A search narrows the cases. A filter keeps whole rows, so that what failed is seen beside what passed.
function refresh() {
  for (const each of filters) each.button.setAttribute("aria-pressed", each === filter);
  const query = search.value.trim();
  const matches = matcher(query);
  const found = cases.filter((test) => matches(`${test.name} ${test.subject} ${test.types} ${test.message}`));
  const listed = filter ? found.filter(filter.accepts) : found;
  const subjects = new Set(listed.map((test) => test.subject));
  fill(stage, matrix(found.filter((test) => subjects.has(test.subject))));
  if (filter || query) showCases(filter?.label ?? "Found", listed);
  else if (cases.some(needsAttention)) showCases("To look at", cases.filter(needsAttention));
  else showCases("All", cases);
}

showPage({
  command: "conform",
  subject: report.backend,
  facts: [...report.tested.map(({ name, version }) => `${name} ${version}`.trim()), countOf(cases.length, "case"),
    `${report.seconds.toFixed(1)} s`],
  verdict: { ok: report.ok, text: report.ok ? "passes" : "does not pass" },
},
html("div.strip.total", {}, shares(cases)),
html("main", {},
  html("div.centre", {}, html("div.toolbar", {}, search, filters.map(({ button }) => button)), stage),
  details));
refresh();
