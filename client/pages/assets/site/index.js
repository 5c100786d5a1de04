// A site's front page: four views of the series that match one filter.

const VIEWS = new Map([
  ["history", { title: "History", make: historyView }],
  ["steps", { title: "Steps", make: stepsView }],
  ["devices", { title: "Devices", make: matrixView }],
  ["profile", { title: "Profile", make: profileView }],
]);

function searchText(series) {
  const words = (commit) => (commit ? [commit.revision, commit.subject, ...commit.tags].join(" ") : "");
  const steps = series.steps.map((step) => [
    stepWord(series, step),
    step.revision,
    [step.blame, step.range?.to].map(words).join(" "),
    step.causes.map(({ name, file }) => [name, file].join(" ")).join(" "),
    step.edited ? "edited" : "",
    step.environment.length ? "environment" : "",
  ]);
  return [series.name, series.case, series.variant, series.device, series.metric, steps].flat(2).join(" ");
}

function showIndex({ site, series: all }) {
  markVersions(all, (series) => series.last);
  markGroups(all);
  all.sort(
    (a, b) =>
      byName(a.group, b.group) ||
      byName(a.case, b.case) ||
      byName(a.variant, b.variant) ||
      byName(a.device, b.device) ||
      byMetric(a.metric, b.metric) ||
      a.earlier - b.earlier,
  );
  const texts = all.map(searchText);
  const [tabs, tally, view] = [html("nav"), html("span.tally.faint", { role: "status" }), html("div.view")];
  onChoice(() => {
    const current = VIEWS.has(chosen("view")) ? chosen("view") : "history";
    const matches = filterOf(chosen("filter"));
    const shown = all.filter((_, index) => matches(texts[index]));
    put(
      tabs,
      [...VIEWS].map(([name, { title }]) =>
        html(
          "a",
          { href: addressWith({ view: name }), "aria-current": name === current ? "page" : null },
          title,
        ),
      ),
    );
    put(tally, shown.length < all.length && `${number(shown.length)} of `, counted(all.length, "series"));
    put(view, shown.length ? VIEWS.get(current).make(shown) : nothing("No series matches."));
  });
  const latest = all.reduce((time, { last }) => (last.time > time ? last.time : time), "");
  const facts = [
    counted(site.counts.cases, "case"),
    counted(distinct(all.map((series) => series.device)).length, "device"),
    counted(site.counts.steps, "step"),
    `last measured ${timeText(latest)}`,
  ];
  showPage(
    html("header", html("h1", site.title), html("p.faint", facts.join(" · "))),
    tabs,
    html("div.tools", filterBox("Filter by case, job, device, commit or cause"), tally),
    view,
  );
}

showIndex(DATA);
