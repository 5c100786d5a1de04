// The history of the case that the address names: a chart for each of its series.

function pointsTable(series, runs) {
  const render = (index) => {
    const run = runs[index];
    return html(
      "tr",
      html("td", commitLine(run), series.edits?.includes(index) && [" ", badge("doubt", "workload edited")]),
      html("td.number", quantity(series.values[index], series.unit)),
      html("td.whole", timeText(run.time)),
      html("td.whole", reportLink(series, run.job)),
    );
  };
  return disclosure("details.points", html("summary", "Every point, newest first"), () =>
    pagedTable(["commit", ">value", "measured", "report"], [...runs.keys()].reverse(), render),
  );
}

function seriesSection(series, namesMetric) {
  const runs = series.runs.map((position) => DATA.site.runs[position]);
  const about = [
    !namesMetric && series.metric,
    METRIC_WORDS.get(series.metric),
    series.better === "higher" && "higher is better",
    counted(runs.length, "point"),
    !series.versioned && versionText(series),
  ];
  return html(
    "section.series",
    html(
      "h2",
      namesMetric && `${series.metric}: `,
      `${series.variant} on ${series.device}`,
      versionTag(series),
    ),
    html("p.faint", about.filter(Boolean).join(" · ")),
    chart(series, runs),
    series.steps.length > 0 &&
      table(
        STEP_TITLES,
        series.steps.map((step) => html("tr.step", stepCells(series, step))),
      ),
    pointsTable(series, runs),
  );
}

function showHistory() {
  const own = DATA.series.filter(
    (series) => series.name === chosen("name") && series.case === chosen("case"),
  );
  const home = html("p", html("a", { href: "../index.html" }, `← ${DATA.site.title}`));
  if (!own.length) return showPage(home, nothing("This site has no such case."));
  // The series that the reader followed a link to comes first.
  const wanted = (series) => String(series.series) === chosen("series");
  own.sort(
    (a, b) =>
      wanted(b) - wanted(a) ||
      a.earlier - b.earlier ||
      byName(a.device, b.device) ||
      byName(a.variant, b.variant) ||
      byMetric(a.metric, b.metric),
  );
  const namesMetric = distinct(own.map((series) => series.metric)).length > 1;
  document.title = `${chosen("case")}: ${DATA.site.title}`;
  return showPage(
    html(
      "header",
      home,
      html("h1", caseName(chosen("case"))),
      html("p.faint", `${chosen("name")} · oldest commit first`),
    ),
    own.map((series) => seriesSection(series, namesMetric)),
  );
}

markVersions(DATA.series, (series) => DATA.site.runs[series.runs.at(-1)]);
onChoice(showHistory);
