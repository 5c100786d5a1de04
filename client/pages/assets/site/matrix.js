// The case-by-device matrix.

// Gives each series a `group`: its job's name, less any sweep variable that only says which device it ran on.
// So the members of a sweep over devices share their rows, and those of a sweep over anything else do not.
function markGroups(all) {
  const families = groupBy(all, (series) => series.name.match(/^(.+?)\[.*=.*\]$/s)?.[1]);
  for (const [family, members] of families) {
    const names = [...groupBy(members, (series) => series.name)].map(([name, own]) => ({
      own,
      devices: distinct(own.map((series) => series.device)),
      pairs: family === undefined ? [] : name.slice(family.length + 1, -1).split(/,(?=\w+=)/),
    }));
    const variableOf = (pair) => pair.split("=")[0];
    const namesDevice = (variable) => {
      const uses = names.flatMap(({ pairs, devices }) =>
        pairs
          .filter((pair) => variableOf(pair) === variable)
          .flatMap((pair) => devices.map((device) => ({ pair, device }))),
      );
      const count = (keyFor) => distinct(uses.map(keyFor)).length;
      return (
        count(({ pair }) => pair) > 1 &&
        count(({ pair, device }) => keyOf(pair, device)) === count(({ device }) => device)
      );
    };
    const dropped = distinct(names.flatMap(({ pairs }) => pairs.map(variableOf))).filter(namesDevice);
    for (const { own, pairs } of names) {
      const kept = pairs.filter((pair) => !dropped.includes(variableOf(pair)));
      const group = family === undefined ? own[0].name : kept.length ? `${family}[${kept}]` : family;
      for (const series of own) series.group = group;
    }
  }
}

// How many times worse than the best of `rivals` each one's latest value is. Only positive values have
// ratios.
function shortfalls(rivals) {
  const usable = rivals.filter((series) => series.last.value > 0);
  const [low, high] = extent(usable.map((series) => series.last.value));
  return new Map(
    usable.map((series) => [
      series,
      series.better === "higher" ? high / series.last.value : series.last.value / low,
    ]),
  );
}

const HEATS = [
  [1.1, "within 1.1× of the best"],
  [2, "2×"],
  [10, "10×"],
  [Infinity, "further"],
];

function matrixRow(rivals, devices) {
  const [first] = rivals;
  const ratios = shortfalls(rivals);
  const mixedRevisions = distinct(rivals.map((series) => series.last.revision)).length > 1;
  const mixedVariants = distinct(rivals.map((series) => series.variant)).length > 1;
  const cell = (device) => {
    const series = rivals.find((rival) => rival.device === device);
    if (!series) return html("td.number.faint", { title: "not measured" }, ABSENT);
    const ratio = ratios.size > 1 ? ratios.get(series) : null;
    return html(
      ratio ? `td.number.heat-${HEATS.findIndex(([most]) => ratio <= most)}` : "td.number",
      {
        title: `${revisionText(series.last.revision)}, ${timeText(series.last.time)}, job ${series.last.job}`,
      },
      seriesLink(series, quantity(series.last.value, series.unit)),
      html("div.remark", ratio && (ratio === 1 ? "best" : ratioText(ratio))),
      mixedVariants && html("div.remark", series.variant),
      mixedRevisions &&
        series.last.revision &&
        html("div.remark", `at ${revisionText(series.last.revision)}`),
    );
  };
  const about = [
    first.group,
    !mixedVariants && first.variant,
    first.metric,
    first.workload && `workload ${first.workload.slice(0, 8)}`,
  ];
  const editions = distinct(rivals.map((series) => series.last.edition).filter(Boolean));
  return html(
    "tr",
    html(
      "td",
      caseName(first.case),
      html("div.remark", about.filter(Boolean).join(" · ")),
      editions.length > 1 && html("div.remark.changes", "✎ the workload was edited between these values"),
    ),
    devices.map(cell),
  );
}

// A row is one variant of a case. But where each device has a variant of its own, as with CUDA and HIP, they
// share it.
function matrixRows(all) {
  const cases = groupBy(all, (series) =>
    keyOf(series.group, series.case, series.metric, series.unit, series.workload),
  );
  const rows = [...cases.values()].flatMap((own) =>
    distinct(own.map((series) => series.device)).length === own.length
      ? [own]
      : [...groupBy(own, (series) => series.variant).values()],
  );
  return rows.sort((a, b) => (b.length > 1) - (a.length > 1));
}

// A host that has stopped reporting would otherwise pass for a current one.
function staleDevices(all) {
  const days = [...groupBy(all, (series) => series.device)].map(([device, own]) => [
    device,
    own.reduce((time, { last }) => (last.time > time ? last.time : time), "").slice(0, 10),
  ]);
  const newest = Math.max(...days.map(([, day]) => Date.parse(day)));
  const stale = days.filter(([, day]) => newest - Date.parse(day) > 86400e3);
  return stale.map(([device, day]) => html("p.note", `${device} was last measured on ${day}.`));
}

function matrixView(all) {
  const current = all.filter((series) => !series.earlier);
  if (!current.length) return nothing("Only earlier versions of workloads match.");
  const devices = distinct(current.map((series) => series.device)).sort(byName);
  return html(
    "div.matrix",
    html(
      "p.legend",
      html("span", "The latest value on each device."),
      HEATS.map(([, text], heat) => legendKey(`heat-${heat}`, text)),
    ),
    staleDevices(current),
    pagedTable(["case", ...devices.map((device) => `>${device}`)], matrixRows(current), (rivals) =>
      matrixRow(rivals, devices),
    ),
  );
}
