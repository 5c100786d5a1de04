// The plot that runs down the list of cases, all on one axis: ratios with their intervals, or with no
// baseline, values.

// The axis holds every estimate, and as much of the intervals as it can without crowding those.
function ratioScale(rows, shape) {
  const margin = Math.max(1.05, 1 + 2 * shape.threshold);
  const [least, most] = extent([1 / margin, margin, shape.limit, ...rows.map((row) => row.ratio)]);
  const [low, high] = extent([least, most, ...rows.flatMap((row) => [row.low, row.high])]);
  const reach = Math.max(1.25, (most / least) ** 0.3);
  const [from, to] = [Math.max(low, least / reach), Math.min(high, most * reach)];
  const pad = (to / from) ** 0.04;
  return logScale(from / pad, to * pad, (tick) => `${tick}×`, 7);
}

function scaleFor(rows, shape) {
  if (shape.compared) return rows.some((row) => row.ratio > 0) ? ratioScale(rows, shape) : null;
  const measured = rows.filter((row) => shape.figureOf(row).value != null);
  const units = distinct(measured.map(shape.unitOf));
  return units.length === 1
    ? valueScale(extent(measured.map((row) => shape.figureOf(row).value)), units[0], 0.1, 4)
    : null;
}

function axisHeading(scale) {
  return svg(
    "svg.lane",
    scale?.ticks.map(([at, text]) => label("middle", [at, 0], text, { dy: -7 })),
  );
}

function upright(classes, at) {
  return svg(`line.${classes}`, { x1: percent(at), x2: percent(at), y1: 0, y2: "100%" });
}

// A case's own limit may be far beyond all the ratios, and is then left off the axis.
function limitLine(row, scale, shape) {
  const limit = shape.ownLimitOf(row) ?? shape.limit;
  const at = limit && scale.at(limit);
  return at > 0 && at < 1 && upright("limit", at);
}

function laneBackdrop(row, scale, shape) {
  const [from, to] = [scale.at(1 / (1 + shape.threshold)), scale.at(1 + shape.threshold)];
  return [
    scale.ticks.map(([at]) => upright("grid", at)),
    shape.compared && [
      svg("rect.band", { x: percent(from), width: percent(to - from), height: "100%" }),
      upright("axis", scale.at(1)),
      limitLine(row, scale, shape),
    ],
  ];
}

// With no baseline there is no interval, so the bar is the range of the rounds.
function estimateOf(row, shape) {
  if (shape.compared) return [row.ratio, row.low, row.high];
  const rounds = row.distributions?.value?.rounds ?? [];
  return [
    shape.figureOf(row).value,
    ...(rounds.length > 1 ? extent(rounds.map(([, median]) => median)) : []),
  ];
}

function lane(row, scale, shape) {
  if (!scale) return html("span.lane");
  const [middle, low, high] = estimateOf(row, shape);
  const tone = toneOf(row);
  const y = 17;
  const cut = (at, text) => svg(`text.middle.${tone}`, { x: percent(at), y: y + 4 }, text);
  const bar = low != null &&
    high != null && [
      svg(`line.interval.${tone}`, { x1: percent(scale.at(low)), x2: percent(scale.at(high)), y1: y, y2: y }),
      scale.at(low) === 0 && cut(0, "◀"),
      scale.at(high) === 1 && cut(1, "▶"),
    ];
  return html(
    "span.lane",
    svg(
      "svg",
      { "aria-hidden": "true" },
      laneBackdrop(row, scale, shape),
      middle != null && [
        bar,
        svg(`circle.estimate.${tone}`, { cx: percent(scale.at(middle)), cy: y, r: 3.5 }),
      ],
    ),
  );
}

function laneLegend(shape) {
  if (!shape.compared)
    return html("p.legend", `Each dot is a case's ${shape.metric}; a bar is the range of its rounds.`);
  return html(
    "p.legend",
    html(
      "span",
      `${shape.metric} over the baseline's, with its interval: ${shape.higher ? "higher" : "lower"} is better`,
    ),
    legendKey("band", `no change, ±${number(100 * shape.threshold)}%`),
    shape.limit && legendKey("limit", `the gate's limit, ${ratioText(shape.limit)}`),
    shape.hasOwnLimits && legendKey("limit", "or a case's own, from gate.cases"),
  );
}

// When the list is longer than a screen, this has all of it: every ratio and interval, in order of size.
function overview(rows, scale, shape) {
  const sorted = rows.filter((row) => row.ratio > 0).sort((a, b) => b.ratio - a.ratio);
  if (sorted.length <= 30) return null;
  const placed = sorted.map((row, index) => ({ row, x: (index + 0.5) / sorted.length }));
  const marks = [...groupBy(placed, ({ row }) => toneOf(row))].map(([tone, own]) => [
    strokes(
      `thread.${tone}`,
      own.map(({ row, x }) => [row.low, row.high].map((end) => [x, scale.at(end ?? row.ratio)])),
    ),
    dots(
      `small.${tone}`,
      own.map(({ row, x }) => [x, scale.at(row.ratio)]),
    ),
  ]);
  const x = { ticks: [], title: `${counted(sorted.length, "ratio")} with their intervals, largest first` };
  return html(
    "figure.overview",
    plot(
      "medium",
      x.title,
      x,
      scale,
      levels("axis", [scale.at(1)]),
      shape.limit && !shape.hasOwnLimits && levels("limit", [scale.at(shape.limit)]),
      marks,
    ),
  );
}
