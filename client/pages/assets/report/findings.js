// What a report says of the whole job: its outcome, and whatever else is not about one case.

function outcomeOf(report) {
  if (report.imported) return { tone: "neutral", word: "imported", title: "Imported results" };
  if (report.state === "failed") return { tone: "bad", word: "failed", title: "The job failed" };
  if (report.state !== "done")
    return { tone: "doubt", word: report.state, title: `The job is ${report.state}` };
  const [tone, title] = {
    pass: ["good", "Gate passed"],
    fail: ["bad", "Gate failed"],
    incomplete: ["doubt", "Gate incomplete"],
  }[report.gate];
  return { tone, word: report.gate, title };
}

function logBlock(log) {
  return log ? html("pre.log", log) : null;
}

function outcomeReason(report) {
  if (report.error) return report.error.message;
  if (report.imported) return `from ${report.imported}, so there is no gate`;
  if (report.state !== "done") return report.state === "cancelled" ? "it has no gate" : "it has no gate yet";
  return report.reasons.join("; ");
}

function means(report) {
  if (report.jobs) return [];
  return Object.entries(report.summary.geometric_mean)
    .filter(([, mean]) => mean.cases > 1 && mean.ratio != null)
    .map(([variant, mean]) =>
      html(
        "p",
        `${variant}: `,
        html("b", ratioText(mean.ratio)),
        ` as a geometric mean of the ${number(mean.cases)} cases timed on both variants`,
      ),
    );
}

function differenceLine(report) {
  const SHOWN = 4;
  const keys = differingKeys(report);
  const rest = keys.length > SHOWN ? ` and ${keys.length - SHOWN} more` : "";
  return (
    keys.length > 0 &&
    html("p", "The environments differ in ", html("code", keys.slice(0, SHOWN).join(", ")), rest)
  );
}

function outcomeBanner(report) {
  const { tone, title } = outcomeOf(report);
  return html(
    `div.outcome.${tone}`,
    html("p.lead", html("strong", title), " ", outcomeReason(report)),
    report.summary.cases > 0 && html("p", report.counts),
    means(report),
    deviceCodeLines(report),
    differenceLine(report),
    report.bisect && html("p", html("b", report.bisect)),
    report.error && [
      logBlock(report.error.log),
      html("p", "For the whole log: ", html("code", `matrixctl logs ${report.job}`)),
    ],
  );
}

function trouble(text, log) {
  return html("div.outcome.bad", html("p", html("b", text)), logBlock(log));
}

// These bear on how far the numbers can be trusted, so they come before them.
function warnings(report) {
  return [
    report.variants
      .filter(({ check }) => check && check.status !== "passed")
      .map(({ name, check }) => trouble(`${name}: ${check.detail}`, check.log)),
    (report.targets ?? []).map((target) =>
      Object.entries(target.errors ?? {}).map(([variant, { message, log }]) =>
        trouble(`${target.name} of ${variant}: ${message}`, log),
      ),
    ),
    (report.notes ?? []).map((note) => html("p.note", note)),
  ];
}

function bestSection(report) {
  const render = (entry) =>
    html(
      "tr",
      html("td", caseName(entry.case)),
      html("td", badge("good", entry.variant)),
      html("td", entry.ties.join(", ")),
    );
  return (
    report.best?.length > 0 &&
    section(
      `The best ${report.settings.compare}`,
      pagedTable(["case", "best", "tied with"], report.best, render),
    )
  );
}

function sinceSection(report) {
  const changes = report.changed_since;
  const render = ({ key, before, after }) =>
    html(
      "tr",
      html("td", html("code", key)),
      [before, after].map((value) => html("td.fact", factText(value))),
    );
  return (
    changes &&
    section(
      `Since job ${report.rerun_of}, which this repeats`,
      changes.length
        ? pagedTable(["changed", "then", "now"], changes, render)
        : html("p", "The environment has not changed."),
    )
  );
}

// Across all cases: each phrase, such as "+1 cudaStreamSynchronize", with the cases that have it.
function changesSection(report) {
  const shape = shapeOf(report);
  const found = report.cases.flatMap((row) => (row.changes ?? []).map((phrase) => ({ phrase, row })));
  const groups = [...groupBy(found, ({ phrase }) => phrase)].sort(([, a], [, b]) => b.length - a.length);
  const render = ([phrase, own]) => {
    const names = own.map(({ row }) =>
      html("div", caseName(row.case), shape.several && html("span.tag", row.variant)),
    );
    return html(
      "tr",
      html("td", phrase),
      html(
        "td",
        names.length > 3
          ? disclosure("details", html("summary", counted(names.length, "case")), () => names)
          : names,
      ),
    );
  };
  return groups.length > 0 && section("What else changed", pagedTable(["change", "in"], groups, render));
}

function workloadSection({ workload_notes }) {
  const items = (workload_notes ?? []).map((note) => html("li", note));
  return items.length > 0 && section("The workload says", html("ul", items));
}

function coverageSection({ coverage }) {
  if (!coverage?.length) return null;
  const newLine = ({ variant, new_gaps }) =>
    new_gaps.length > 0 &&
    html("p.new-gaps", `New in ${variant}, and not covered: `, html("code", new_gaps.join(", ")));
  const render = ({ variant, group, total, gaps }) =>
    html(
      "tr",
      html("td", variant),
      html("td", group),
      html("td.number", `${total - gaps.length} of ${total}`),
      html(
        "td.fact",
        gaps.length > 0 &&
          disclosure("details.gaps", html("summary", counted(gaps.length, "gap")), () => gaps.join(", ")),
      ),
    );
  return section(
    "Coverage",
    coverage.map(newLine),
    table(["variant", "group", ">covered", "not"], coverage.map(render)),
  );
}

function targetsSection(report) {
  const targets = report.targets ?? [];
  const render = ([status, own]) => {
    const names = own.map(({ name, variants }) =>
      status === "missing" ? `${name} (only in ${variants.join(", ")})` : name,
    );
    return html(
      "tr",
      html("td", status === "filtered" ? "not asked for" : status),
      html("td.number", number(own.length)),
      html(
        "td.fact",
        names.length > 12
          ? disclosure("details", html("summary", "names"), () => names.join(", "))
          : names.join(", "),
      ),
    );
  };
  return (
    targets.length > 0 &&
    section(
      "Targets",
      table(["status", ">count", "targets"], [...groupBy(targets, ({ status }) => status)].map(render)),
    )
  );
}
