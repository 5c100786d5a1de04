// What opens under a case: its causes, its distributions, its metrics, and its trace beside the baseline's.

function differenceCell(before, after, unit, better, verdict) {
  if (before == null || after == null || before === after) return html("td.number");
  const change = `${after > before ? "+" : "−"}${quantity(Math.abs(after - before), unit)}`;
  // Times and resident memory always differ a little, and only a verdict says whether that means anything.
  const exact = verdict ? verdict === "slower" || verdict === "faster" : unit === "count" || unit === "bytes";
  const improved = better === "higher" ? after > before : after < before;
  const tone = !exact ? "faint" : improved ? "good" : "doubt";
  return html(`td.number.${tone}`, change);
}

function sideTitles(names) {
  return names.baseline == null
    ? [`>${names.value}`]
    : [`>${names.baseline}`, `>${names.value}`, ">difference"];
}

function sideCells(names, before, after, unit, better, verdict) {
  const cell = (value) => html("td.number", quantity(value, unit));
  return names.baseline == null
    ? cell(after)
    : [cell(before), cell(after), differenceCell(before, after, unit, better, verdict)];
}

function isZero([, figure]) {
  return figure.value === 0 && !figure.baseline;
}

// Of a metric that has a verdict of its own.
function verdictCell(figure, unit) {
  if (!figure.verdict) return html("td");
  const { text, tone } = RESULTS.get(figure.verdict);
  const word = (unit !== "ns" && { slower: "more", faster: "less" }[figure.verdict]) || text;
  return html(
    "td.verdict",
    badge(tone, word),
    " ",
    html("span.whole", ratioText(figure.ratio), " ", html("span.faint", intervalText(figure))),
  );
}

function metricsTable(row, names) {
  const shown = Object.entries(row.metrics).filter((entry) => !isZero(entry));
  const judged = shown.some(([, figure]) => figure.verdict);
  const render = ([metric, figure]) => {
    const unit = figure.unit ?? unitOf(metric);
    return html(
      "tr",
      html(
        "td",
        html("code", metric),
        [METRIC_WORDS.get(metric), figure.why].filter(Boolean).map((text) => html("div.remark", text)),
      ),
      sideCells(names, figure.baseline, figure.value, unit, figure.better, figure.verdict),
      judged && verdictCell(figure, unit),
    );
  };
  const titles = ["metric", ...sideTitles(names), judged && "verdict"];
  return (
    shown.length > 0 && html(judged ? "div.metrics.wide" : "div.metrics", table(titles, shown.map(render)))
  );
}

// Names whose counts changed come first, then the dearest.
function traceTable(row, names, kind, title) {
  const [before, after] = ["baseline", "value"].map((member) => {
    const found = row.trace?.[member]?.[kind];
    return found && new Map(Object.entries(found));
  });
  const entries = distinct([...(after?.keys() ?? []), ...(before?.keys() ?? [])]).map((name) => {
    const [old, now] = [before, after].map((side) => side && (side.get(name) ?? { count: 0 }));
    return { name, old, now, changed: Boolean(old && now && old.count !== now.count) };
  });
  entries.sort((a, b) => b.changed - a.changed || (b.now?.total_ns ?? 0) - (a.now?.total_ns ?? 0));
  const time = (side) => quantity(side?.total_ns, "ns");
  const render = ({ name, old, now, changed }) =>
    html(
      changed ? "tr.changed" : "tr",
      html("td", html("code", name)),
      sideCells(names, old?.count, now?.count, "count"),
      html("td.number.faint", names.baseline == null ? time(now) : `${time(old)} → ${time(now)}`),
    );
  return (
    entries.length > 0 &&
    html("div.trace", pagedTable([title, ...sideTitles(names), ">time"], entries, render))
  );
}

function caseDetail(report, shape, row) {
  const names = {
    baseline: shape.baselineOf.get(row.variant),
    value: row.variant,
    reference: shape.reference,
  };
  const facts = [
    `parity ${row.parity}`,
    row.baseline_parity && `baseline's parity ${row.baseline_parity}`,
    row.rounds > 0 && !report.imported && counted(row.rounds, "round"),
    row.target && `target ${row.target}`,
  ];
  const zeros = Object.entries(row.metrics)
    .filter(isZero)
    .map(([metric]) => metric);
  const gaps = Object.entries(report.gaps[row.gaps]);
  const gapCount = gaps.reduce((sum, [, metrics]) => sum + metrics.length, 0);
  const gapList = () => gaps.map(([why, metrics]) => html("p", html("b", `${why}: `), metrics.join(", ")));
  return html(
    "div.columns",
    causesTable(row, names),
    flameGraph(row, names),
    distributions(row, names, shape.unitOf(row)),
    metricsTable(row, names),
    html(
      "div.facts",
      html("p.remark", facts.filter(Boolean).join(" · ")),
      zeros.length > 0 && html("p.remark", `Zero: ${zeros.join(", ")}`),
      gaps.length > 0 &&
        disclosure("details.remark", html("summary", `${counted(gapCount, "metric")} not measured`), gapList),
    ),
    traceTable(row, names, "kernels", "kernels"),
    traceTable(row, names, "calls", "CUDA calls"),
  );
}
