// The performance profile of Dolan and Moré: for each contender, the share of cases in which it is within a
// factor of the best. A case that a contender lacks counts against it, and one that only it has counts for no
// one.

const CONTESTS = new Map([
  ["variants", { contender: (series) => series.variant, fixed: (series) => series.device }],
  ["devices", { contender: (series) => series.device, fixed: (series) => series.variant }],
  [
    "variants on devices",
    { contender: (series) => `${series.variant} on ${series.device}`, fixed: () => null },
  ],
]);
const PALETTE_SIZE = 8;

// Each is a Map from contender to its shortfall in one case.
function racesOf(all, { contender, fixed }) {
  const cases = groupBy(all, (series) =>
    keyOf(series.group, series.case, series.unit, series.workload, fixed(series)),
  );
  return [...cases.values()]
    .map((rivals) => new Map([...shortfalls(rivals)].map(([series, ratio]) => [contender(series), ratio])))
    .filter((race) => race.size > 1);
}

// Every profile that could be drawn, largest first. Jobs of different names, and different metrics, never
// share one.
function profilesOf(all) {
  const jobOf = (series) => series.group.replace(/(?<=.)\[.*\]$/s, "");
  const groups = groupBy(
    all.filter((series) => !series.earlier),
    (series) => keyOf(jobOf(series), series.metric),
  );
  return [...groups.values()]
    .flatMap((own) =>
      [...CONTESTS].map(([across, contest]) => ({
        job: jobOf(own[0]),
        metric: own[0].metric,
        across,
        races: racesOf(own, contest),
      })),
    )
    .filter(({ races }) => races.length > 0)
    .sort((a, b) => b.races.length - a.races.length);
}

function standings(races) {
  const entries = groupBy(
    races.flatMap((race) => [...race]),
    ([name]) => name,
  );
  return [...entries.keys()].sort(byName).map((name, index) => ({
    name,
    tone: `hue-${index % PALETTE_SIZE}.dash-${Math.floor(index / PALETTE_SIZE) % 3}`,
    ratios: entries
      .get(name)
      .map(([, ratio]) => ratio)
      .sort((a, b) => a - b),
  }));
}

function profilePlot(contenders, total) {
  const worst = Math.max(1.1, extent(contenders.map(({ ratios }) => ratios.at(-1)))[1]);
  const x = {
    ...logScale(1, worst ** 1.05, (tick) => `${tick}×`, 8),
    title: "within this factor of the best",
  };
  const y = linearScale(0, 100, (tick) => `${tick}%`, 5);
  const curves = contenders.map(({ tone, ratios }) => {
    const stairs = ratios.flatMap((ratio, index) =>
      [index, index + 1].map((count) => [x.at(ratio), count / total]),
    );
    return strokes(`curve.bold.${tone}`, [[[0, 0], ...stairs, [1, ratios.length / total]]]);
  });
  return plot("tall", "The share of cases in which each is within a factor of the best", x, y, curves);
}

function profileTable(contenders, total) {
  const render = ({ name, tone, ratios }) => {
    const within = (factor) =>
      html("td.number", `${+((100 * ratios.filter((ratio) => ratio <= factor).length) / total).toFixed(1)}%`);
    return html(
      "tr",
      html("td", legendKey(tone, name)),
      [1, 1.1, 2].map(within),
      html("td.number", ratioText(ratios.at(-1))),
      html("td.number", number(total - ratios.length)),
    );
  };
  return table(
    ["", ">best", ">within 1.1×", ">within 2×", ">at worst", ">not measured"],
    contenders.map(render),
  );
}

function profileView(all) {
  let profiles = profilesOf(all);
  if (!profiles.length)
    return nothing("A profile needs a case that two variants or two devices have measured.");
  // Each menu offers what the ones before it leave possible.
  const menus = ["job", "metric", "across"].map((key) => {
    const options = distinct(profiles.map((profile) => profile[key]));
    const current = options.includes(chosen(key)) ? chosen(key) : options[0];
    profiles = profiles.filter((profile) => profile[key] === current);
    const onchange = (event) => {
      choose({ [key]: event.target.value });
      document.querySelector(`select[name=${key}]`).focus();
    };
    return html(
      "label",
      `${key} `,
      html(
        "select",
        { name: key, onchange },
        options
          .sort(byName)
          .map((value) => html("option", { value, selected: value === current ? "" : null }, value)),
      ),
    );
  });
  const { races } = profiles[0];
  const contenders = standings(races);
  return html(
    "div.profile",
    html("div.tools", menus),
    html(
      "p.legend",
      `The share of ${counted(races.length, "case")} in which each is within a factor of the best, `,
      "by latest values. Higher is better.",
    ),
    profilePlot(contenders, races.length),
    profileTable(contenders, races.length),
  );
}
