// A case's samples: how they are spread, and how they went from round to round.

// A few wild samples would squeeze the rest into one column, so the axis stops short of them.
function bulkOf(sides) {
  const fences = sides.flatMap(({ quantiles }) => {
    const at = (share) => quantiles[Math.round(share * (quantiles.length - 1))];
    const reach = Math.max(2 * (at(0.9) - at(0.1)), 0.05 * Math.abs(at(0.5)));
    return quantiles.filter((value) => value >= at(0.1) - reach && value <= at(0.9) + reach);
  });
  return extent(fences);
}

// A quantile dot plot: every dot is the same share of a side's samples.
function spreadPlot(sides, unit) {
  const COLUMNS = 64;
  const [low, high] = bulkOf(sides);
  const x = valueScale([low, high], unit, 0.02, 4);
  const lane = 1 / sides.length;
  const floorOf = (index) => 1 - (index + 1) * lane;
  const stacks = sides.map((side) => {
    const inside = side.quantiles.filter((value) => value >= low && value <= high);
    return [...groupBy(inside, (value) => Math.round(x.at(value) * COLUMNS))];
  });
  const rise = Math.min(0.05, (lane - 0.1) / extent(stacks.flat().map(([, values]) => values.length))[1]);
  const marks = sides.map((side, index) => {
    const points = stacks[index].flatMap(([column, values]) =>
      values.map((_, height) => [column / COLUMNS, floorOf(index) + 0.04 + height * rise]),
    );
    const beyond = (edge, count, text) =>
      count > 0 &&
      label(
        edge ? "end" : "start",
        [edge, floorOf(index) + lane - 0.12],
        text(`${Math.round((100 * count) / side.quantiles.length)}%`),
      );
    return [
      dots(side.tone, points),
      beyond(0, side.quantiles.filter((value) => value < low).length, (share) => `← ${share} of samples`),
      beyond(1, side.quantiles.filter((value) => value > high).length, (share) => `${share} of samples →`),
    ];
  });
  const y = { ticks: sides.map((_, index) => [floorOf(index), ""]) };
  return plot("short.bare", "The distribution of the samples", x, y, marks);
}

function roundsPlot(sides, unit) {
  const all = sides.flatMap((side) => side.rounds);
  const [first, last] = extent(all.map(([round]) => round));
  const x = linearScale(first - 0.5, last + 0.5, String, Math.min(8, last - first + 1));
  const y = valueScale(extent(all.map(([, median]) => median)), unit, 0.05, 4);
  const marks = sides.map((side) => {
    const points = side.rounds.map(([round, median]) => [x.at(round), y.at(median)]);
    return [strokes(`thread.${side.tone}`, [points]), dots(side.tone, points)];
  });
  return plot("short", "The median of each round", x, y, marks);
}

function distributions(row, names, unit) {
  const sides = ["baseline", "value", "reference"]
    .filter((member) => row.distributions?.[member])
    .map((member) => ({ ...row.distributions[member], name: names[member], tone: `side-${member}` }));
  if (!sides.length) return null;
  const keys = sides.map((side) => legendKey(side.tone, `${side.name}: ${counted(side.count, "sample")}`));
  return [
    html("p.legend", keys),
    html("figure", html("h4", "Distribution"), spreadPlot(sides, unit)),
    sides.some((side) => side.rounds.length > 1) &&
      html("figure", html("h4", "Median of each round"), roundsPlot(sides, unit)),
  ];
}
