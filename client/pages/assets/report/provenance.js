// Where the numbers came from: revisions, and every stored fact about the job and its environments.

function variantLine(variant) {
  const named = variant.ref && !variant.revision?.startsWith(variant.ref) && !variant.tags?.includes(variant.ref);
  return html(
    "span.variant",
    html("b", variant.name),
    variant.revision && [" ", commitName(variant)],
    variant.dirty ? " with uncommitted changes" : named && ` (${variant.ref})`,
    variant.subject && [" ", html("span.message.faint", variant.subject)],
    variant.check?.status === "passed" && [" ", badge("good", "check passed")],
  );
}

function variantLines({ variants }) {
  return (
    variants.some(({ revision, check }) => revision || check) && html("p.variants", variants.map(variantLine))
  );
}

// A job that stopped early has learnt more about one side than another.
function differingKeys(report) {
  return report.state === "done" ? distinct(report.differences.map(({ key }) => key)) : [];
}

function reportHeading(report) {
  const job = report.baseline_job
    ? `job ${report.job} against job ${report.baseline_job}`
    : `job ${report.job}`;
  const origin = report.origin && `job ${report.origin.job} on ${report.origin.host}`;
  const devices = distinct(report.variants.map((variant) => variant.device).filter(Boolean));
  const time = !report.imported && (report.finished ?? report.submitted);
  return html(
    "header",
    report.site != null && html("p", html("a", { href: "../index.html" }, `← ${report.site}`)),
    html("h1", report.name),
    html("p.faint", [job, origin, ...devices, time && timeText(time)].filter(Boolean).join(" · ")),
    variantLines(report),
  );
}

function factsTable(title, variants, keys, valueOf) {
  const render = (key) => {
    const values = variants.map((variant) => factText(valueOf(variant, key)));
    const alike = distinct(values).length === 1;
    const cells = values.map((value, index) =>
      alike && index > 0 ? html("td.faint", "the same") : html("td.fact", value),
    );
    return html("tr", html("td", html("code", key)), cells);
  };
  return table([title, ...variants.map(({ name }) => html("th", name))], keys.map(render));
}

function flatFacts(facts, prefix = "") {
  return Object.entries(facts).flatMap(([key, value]) =>
    value?.constructor === Object
      ? flatFacts(value, `${prefix}${key}.`)
      : value == null
        ? []
        : [[prefix + key, value]],
  );
}

function jobFacts(report) {
  const { seed, submitted, started, finished, executor, schedule, attempt, repeated_rounds, settings } =
    report;
  const timing =
    report.timing &&
    `${quantity(report.timing.total_ns, "ns")}, of which ${quantity(report.timing.workload_ns, "ns")} in calls`;
  const facts = flatFacts({
    seed,
    submitted,
    started,
    finished,
    executor,
    schedule,
    attempt,
    timing,
    repeated_rounds,
    ...settings,
  });
  return table(
    ["job", ""],
    facts.map(([key, value]) => html("tr", html("td", html("code", key)), html("td.fact", factText(value)))),
  );
}

function provenanceSection(report) {
  const { variants } = report;
  if (!variants.length) return null;
  const own = ["role", "ref", "revision", "device", "workload", "method"].filter((key) =>
    variants.some((variant) => variant[key]),
  );
  const all = distinct(variants.flatMap((variant) => Object.keys(variant.environment))).sort(byName);
  const differing = differingKeys(report);
  const fromEnvironment = (variant, key) =>
    Object.hasOwn(variant.environment, key) ? variant.environment[key] : null;
  return section(
    "Provenance",
    factsTable("variant", variants, own, (variant, key) => variant[key]),
    differing.length > 0 &&
      html(
        "div.differences",
        html("h3", "The environments differ"),
        factsTable("in", variants, differing, fromEnvironment),
      ),
    all.length > 0 &&
      disclosure(
        "details.environment",
        html("summary", `The whole environment: ${counted(all.length, "fact")}`),
        () => factsTable("fact", variants, all, fromEnvironment),
      ),
    disclosure("details", html("summary", "The job's settings"), () => jobFacts(report)),
    !report.imported &&
      !report.baseline_job &&
      html("p.faint", "To measure it again: ", html("code", `matrixctl rerun ${report.job}`)),
  );
}
