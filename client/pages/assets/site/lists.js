// The index's two lists: every series, and every step.

function seriesLink(series, ...content) {
  return html(
    "a",
    {
      href: `${series.page}#${new URLSearchParams({ name: series.name, case: series.case, series: series.series })}`,
    },
    content,
  );
}

function seriesCell(series) {
  return html(
    "td",
    seriesLink(series, caseName(series.case)),
    versionTag(series),
    html("div.remark", [series.name, series.variant, series.device, series.metric].join(" · ")),
  );
}

function sparkline(series) {
  const y = valueScale(extent(series.trend), series.unit, 0.2);
  const points = series.trend.map((value, index) => [(index + 0.5) / series.trend.length, y.at(value)]);
  return svg(
    "svg.sparkline",
    { "aria-hidden": "true" },
    series.steps.map((step) => uprights(`step.${stepTone(series, step)}`, [step.index / series.count])),
    points.length > 1 && strokes("curve.side-value", [points]),
    dots("small.side-value", points.slice(-1)),
  );
}

function stepPlace({ blame, range, job }) {
  return blame?.revision ? commitLine(blame) : range ? rangeLine(range) : `at job ${job}`;
}

function historyView(all) {
  const render = (series) => {
    const step = series.steps.at(-1);
    return html(
      "tr.series",
      seriesCell(series),
      html("td", sparkline(series)),
      html("td.number", quantity(series.last.value, series.unit)),
      html("td.number", number(series.count)),
      html(
        "td",
        step && [
          stepBadge(series, step),
          stepBadges(step),
          html(
            "div.remark",
            series.steps.length > 1 && `the last of ${series.steps.length}: `,
            stepPlace(step),
          ),
        ],
      ),
    );
  };
  return pagedTable(["case", "history", ">latest", ">points", "latest step"], all, render);
}

function stepsView(all) {
  const steps = all.flatMap((series) => series.steps.map((step) => ({ series, step })));
  steps.sort(
    (a, b) => Date.parse(b.step.time) - Date.parse(a.step.time) || stepSize(b.step) - stepSize(a.step),
  );
  if (!steps.length) return nothing(`There are no steps in ${counted(all.length, "series")}.`);
  return pagedTable(["case", ...STEP_TITLES], steps, ({ series, step }) =>
    html("tr.step", seriesCell(series), stepCells(series, step)),
  );
}
