// The list of a report's cases, worst first.

// From worst to best.
const RESULTS = new Map([
  ["failed", { text: "failed parity", tone: "bad" }],
  ["error", { text: "error", tone: "bad" }],
  ["slower", { text: "slower", tone: "doubt" }],
  ["unsure", { text: "unsure", tone: "open" }],
  ["faster", { text: "faster", tone: "good" }],
  ["same", { text: "same", tone: "neutral" }],
  ["timed", { text: "timed", tone: "side-value" }],
  ["untimed", { text: "not timed", tone: "faint" }],
  ["missing", { text: "missing", tone: "faint" }],
  ["skipped", { text: "skipped", tone: "faint" }],
]);
const RESULT_ORDER = [...RESULTS.keys()];

function toneOf(row) {
  const { tone } = RESULTS.get(row.result);
  if (row.gate === "fail") return "bad";
  return tone === "bad" || (tone === "faint" && row.gate === "incomplete") ? "doubt" : tone;
}

// What all of a report's rows have in common.
function shapeOf(report) {
  const { metric, threshold } = report.settings?.measure ?? {};
  const withRole = (role) =>
    report.variants.filter((variant) => variant.role === role).map((variant) => variant.name);
  const [baselines, candidates] = [withRole("baseline"), withRole("candidate")];
  const figureOf = (row) => row.metrics[row.metric ?? metric] ?? {};
  const higher = report.cases.some((row) => !row.metric && (row.better ?? figureOf(row).better) === "higher");
  const limit = report.settings?.gate?.max_regression;
  return {
    metric,
    threshold: threshold ?? 0,
    higher,
    limit: limit ? (higher ? 1 / limit : limit) : null,
    ownLimitOf: ({ limits, better }) =>
      limits?.max_regression && limits.max_regression ** (better === "higher" || higher ? -1 : 1),
    hasOwnLimits: report.cases.some((row) => row.limits?.max_regression),
    baselines,
    candidates,
    reference: withRole("reference")[0],
    // A comparison of two jobs has a baseline for each candidate.
    baselineOf: new Map(candidates.map((name, index) => [name, baselines[index] ?? baselines[0]])),
    compared: candidates.length > 0,
    several: distinct(report.cases.map((row) => row.variant)).length > 1,
    checked: report.cases.some((row) => row.parity === "passed"),
    figureOf,
    unitOf: (row) => figureOf(row).unit ?? unitOf(row.metric ?? metric),
  };
}

function worstFirst(a, b) {
  const gate = (row) => ["incomplete", "fail"].indexOf(row.gate);
  const size = (row) => (row.result === "same" || !row.ratio ? 0 : Math.abs(Math.log(row.ratio)));
  const changed = (row) => row.changes?.length > 0;
  return (
    gate(b) - gate(a) ||
    RESULT_ORDER.indexOf(a.result) - RESULT_ORDER.indexOf(b.result) ||
    size(b) - size(a) ||
    changed(b) - changed(a)
  );
}

function qualifiers(row, shape) {
  const wrong = row.result === "failed" || row.result === "error";
  return [
    row.gate === "fail" && !wrong && "past a limit",
    wrong && row.gate !== "fail" && row.baseline_parity === row.parity && "the baseline is wrong too",
    row.result === "untimed" && row.parity === "passed" && "passed parity",
    row.parity === "unchecked" && shape.checked && "unchecked",
    row.limits?.max_regression && row.ratio && `its limit is ${ratioText(shape.ownLimitOf(row))}`,
    row.accepted && "accepted",
  ].filter(Boolean);
}

function caseRow(report, shape, scale, row, open) {
  const value = (member) =>
    html("span.number.level", shortQuantity(shape.figureOf(row)[member], shape.unitOf(row)));
  const summary = html(
    "summary.row",
    html(
      "span.subject",
      caseName(row.case),
      shape.several && html("span.tag", row.variant),
      row.changes?.length > 0 && html("span.remark.changes", phrasesText(row.changes)),
      [row.detail, ...(row.notes ?? [])].filter(Boolean).map((text) => html("span.remark", text)),
    ),
    shape.compared && value("baseline"),
    value("value"),
    lane(row, scale, shape),
    shape.compared &&
      html("span.ratio", html("b", ratioText(row.ratio)), " ", html("span.faint", intervalText(row))),
    html(
      "span",
      badge(toneOf(row), RESULTS.get(row.result).text),
      qualifiers(row, shape).map((text) => html("span.remark", text)),
    ),
    leadingCause(row),
  );
  return disclosure("details.case", summary, () => caseDetail(report, shape, row), open);
}

function headingRow(shape, scale) {
  const only = (names, otherwise) => (names.length === 1 ? names[0] : otherwise);
  const title = (text) => html("span.number.level", { title: text }, text);
  return html(
    "div.row.heading",
    html("span.subject", "case"),
    shape.compared && title(only(shape.baselines, "baseline")),
    title(only(shape.candidates, "value")),
    html("span.lane", axisHeading(scale)),
    shape.compared && html("span", "ratio"),
    html("span", shape.compared ? "verdict" : "result"),
  );
}

function matchingCases(report) {
  const matches = filterOf(chosen("filter"));
  const result = chosen("result");
  const member = report.parent ? report.name : "";
  return report.cases.filter(
    (row) =>
      (!result || row.result === result) &&
      matches(
        member,
        row.case,
        row.variant,
        RESULTS.get(row.result).text,
        row.detail,
        row.changes,
        row.causes.flatMap(({ name, file, library }) => [name, file ?? library]),
        row.target,
        row.accepted ? "accepted" : null,
      ),
  );
}

// A short list has room to start with its worst timed case open.
function caseList(report) {
  const shape = shapeOf(report);
  const rows = matchingCases(report).sort(worstFirst);
  if (!rows.length) return nothing("No case matches.");
  const scale = scaleFor(rows, shape);
  const opened = !report.parent && rows.length <= 5 && rows.find((row) => row.distributions);
  const list = html(shape.compared ? "div.cases" : "div.cases.lone", headingRow(shape, scale));
  const more = paged(list, rows, (row) => caseRow(report, shape, scale, row, row === opened));
  return [
    shape.compared && scale && overview(rows, scale, shape),
    scale && laneLegend(shape),
    list,
    more,
    aboutCauses(rows),
  ];
}

// The filter box, and a button for each result that both counts its cases and selects them.
function caseTools(summary) {
  const chips = RESULT_ORDER.filter((result) => summary[result] > 0).map((result) => {
    const { text, tone } = RESULTS.get(result);
    const toggle = () => choose({ result: chosen("result") === result ? "" : result });
    const chip = html(`button.badge.${tone}`, { onclick: toggle }, `${number(summary[result])} ${text}`);
    onChoice(() => chip.setAttribute("aria-pressed", chosen("result") === result));
    return chip;
  });
  return html("div.tools", filterBox(`Filter ${counted(summary.cases, "case")}`), chips);
}
