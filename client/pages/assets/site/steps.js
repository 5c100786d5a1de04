// A step's cells: its size, the commit to blame or the range, its causes, and what else changed.

const STEP_TITLES = ["step", ">level", "commit", "also changed"];

function reportAddress(series, job) {
  const top = DATA.site.runs ? "../" : "";
  return `${top}reports/${job}.html#${new URLSearchParams({ case: series.case })}`;
}

function reportLink(series, job) {
  return html("a.report", { href: reportAddress(series, job) }, `job ${job}`);
}

function fewLines(lines) {
  const SHOWN = 3;
  return [
    lines.slice(0, SHOWN),
    lines.length > SHOWN &&
      disclosure("details.remark", html("summary", `${lines.length - SHOWN} more`), () => lines.slice(SHOWN)),
  ];
}

function stepBadges(step) {
  return [
    step.edited && [" ", badge("doubt", "workload edited")],
    step.environment.length > 0 && [" ", badge("doubt", "environment changed too")],
  ];
}

function rangeLine({ from, to, commits, url }) {
  if (commits === 0) return ["the same commit, ", commitName(to)];
  const size = commits == null ? url && "compare" : counted(commits, "commit");
  return [commitName(from), " → ", commitName(to), size && [" · ", forgeLink(url, size)]];
}

function blameLines(series, { blame, range }) {
  if (!blame) return range && html("div", rangeLine(range));
  if (!blame.revision) {
    return [
      html("div", rangeLine(range)),
      html(
        "div.remark",
        `A bisection could not tell ${blame.suspects.length} of them apart: `,
        reportLink(series, blame.bisection),
      ),
      fewLines(blame.suspects.map((suspect) => html("div.remark", commitLine(suspect)))),
    ];
  }
  const found = [
    "found by bisection",
    range.commits > 1 && [" among ", forgeLink(range.url, counted(range.commits, "commit"))],
    blame.ratio == null ? ", in " : `: ${ratioText(blame.ratio)} in `,
    reportLink(series, blame.job),
  ];
  return [html("div.blame", commitLine(blame)), html("div.remark", blame.bisection ? found : rangeLine(range))];
}

function causeLines(series, { causes, causes_job, blame }) {
  const place = ({ file, line }) => file && ` ${file.split("/").at(-1)}${line ? `:${line}` : ""}`;
  return [
    causes.length > 0 &&
      causes_job !== blame?.job &&
      html("div.remark", "In the profile of ", reportLink(series, causes_job), ", across the range:"),
    causes.map((cause) =>
      html(
        "div.cause",
        html("b.whole", cause.amount),
        " ",
        html("code", cause.name),
        html("span.faint", { title: cause.file }, place(cause)),
      ),
    ),
  ];
}

function stepCells(series, step) {
  return [
    html("td", stepBadge(series, step)),
    html("td.number", `${quantity(step.before, series.unit)} → ${quantity(step.after, series.unit)}`),
    html(
      "td.commits",
      blameLines(series, step),
      causeLines(series, step),
      html("div.remark", `measured ${timeText(step.time)}, `, reportLink(series, step.job)),
    ),
    html(
      "td",
      stepBadges(step),
      fewLines(step.environment.map((change) => html("div.remark", changeText(change)))),
    ),
  ];
}
