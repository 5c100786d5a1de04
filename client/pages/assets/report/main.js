// The page of one job, or of a sweep.

// A part that is made again whenever the reader's choices change.
function live(make) {
  const node = html("div");
  onChoice(() => put(node, make()));
  return node;
}

function jobBody(report, cases) {
  return [
    outcomeBanner(report),
    warnings(report),
    bestSection(report),
    report.cases.length > 0 && cases,
    kernelsSection(report),
    changesSection(report),
    sinceSection(report),
    workloadSection(report),
    coverageSection(report),
    targetsSection(report),
    provenanceSection(report),
  ];
}

// Members that did not pass start open, and those that match do while the reader is filtering.
function members(sweep) {
  const MOST_OPEN = 5;
  const filtering = Boolean(chosen("filter") || chosen("result"));
  const shown = sweep.jobs.filter((member) => !filtering || matchingCases(member).length > 0);
  const opened = shown.filter((member) => filtering || member.gate !== "pass").slice(0, MOST_OPEN);
  const render = (member) => {
    const { tone, word } = outcomeOf(member);
    const summary = html(
      "summary",
      badge(tone, word),
      caseName(member.name),
      html("span.faint", `job ${member.job} · ${member.counts}`),
    );
    const content = () => [variantLines(member), jobBody(member, caseList(member))];
    return disclosure("details.member", summary, content, opened.includes(member));
  };
  return shown.length ? shown.map(render) : nothing("No case matches.");
}

function sweepTable(sweep) {
  const kinds = RESULT_ORDER.filter((result) => sweep.summary[result] > 0);
  const render = (member) => {
    const { tone, word } = outcomeOf(member);
    const cell = (result) =>
      html(
        `td.number.${member.summary[result] ? RESULTS.get(result).tone : "faint"}`,
        number(member.summary[result]),
      );
    return html(
      "tr",
      html("td.number", member.job),
      html("td", caseName(member.name)),
      html("td", badge(tone, word)),
      kinds.map(cell),
    );
  };
  const titles = [">job", "name", "gate", ...kinds.map((result) => `>${RESULTS.get(result).text}`)];
  return html("div.sweep", table(titles, sweep.jobs.map(render)));
}

// A site's link names the case that the reader came from, which a long list would bury.
function findChosenCase({ cases }) {
  const LONG = 10;
  const name = chosen("case");
  if (cases.length > LONG && cases.some((row) => row.case === name))
    choose({ case: null, filter: name.replace(/^-|\s+/g, "*") });
}

findChosenCase(DATA);
showPage(
  reportHeading(DATA),
  DATA.jobs
    ? [
        outcomeBanner(DATA),
        warnings(DATA),
        sweepTable(DATA),
        caseTools(DATA.summary),
        live(() => members(DATA)),
      ]
    : jobBody(DATA, [caseTools(DATA.summary), live(() => caseList(DATA))]),
);
