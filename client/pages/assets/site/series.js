// What the pages of a site say about a series and its steps.

function keyOf(...parts) {
  return JSON.stringify(parts);
}

// Marks each series that was followed by one with another workload or method, and each that has such a
// sibling.
function markVersions(all, lastOf) {
  const groups = groupBy(all, (series) =>
    keyOf(series.name, series.case, series.variant, series.metric, series.device),
  );
  for (const versions of groups.values()) {
    versions.sort((a, b) => byName(lastOf(b).time, lastOf(a).time) || lastOf(b).job - lastOf(a).job);
    versions.forEach((series, index) =>
      Object.assign(series, { earlier: index > 0, versioned: versions.length > 1 }),
    );
  }
}

// The main time comes first, and then what a warm time hides.
function byMetric(a, b) {
  const rank = (metric) =>
    metric === "completed_ns" || metric === "time_ns" ? 0 : METRIC_WORDS.has(metric) ? 1 : 2;
  return rank(a) - rank(b) || byName(a, b);
}

function versionText(series) {
  return [series.workload && `workload ${series.workload.slice(0, 8)}`, series.method]
    .filter(Boolean)
    .join(", ");
}

function versionTag(series) {
  return (
    series.versioned && html("span.tag", `${series.earlier ? "earlier" : "current"}: ${versionText(series)}`)
  );
}

function isWorse(series, step) {
  return series.better === "higher" ? step.after < step.before : step.after > step.before;
}

// A step from or to zero has no ratio, and outranks all that have.
function stepSize(step) {
  return step.ratio > 0 ? Math.abs(Math.log(step.ratio)) : Number.MAX_VALUE;
}

function stepTone(series, step) {
  return isWorse(series, step) ? "bad" : "good";
}

function stepWord(series, step) {
  return (series.unit === "ns" ? ["faster", "slower"] : ["better", "worse"])[+isWorse(series, step)];
}

function stepBadge(series, step) {
  return badge(
    stepTone(series, step),
    stepWord(series, step) + (step.ratio == null ? "" : `, ${ratioText(step.ratio)}`),
  );
}
