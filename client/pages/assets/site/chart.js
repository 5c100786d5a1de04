// The chart of one series: its values in the order of their commits, with its steps and the levels between
// them.

function stepMarks(series, y) {
  const count = series.values.length;
  const edges = [0, ...series.steps.map((step) => step.index / count), 1];
  const heights = series.steps.length
    ? [series.steps[0].before, ...series.steps.map((step) => step.after)]
    : [];
  // Where labels would collide, the larger step keeps its own.
  const labelled = [];
  for (const step of [...series.steps].sort((a, b) => stepSize(b) - stepSize(a))) {
    if (labelled.every((other) => Math.abs(other.index - step.index) / count > 0.05)) labelled.push(step);
  }
  const marks = series.steps.map((step, index) => {
    const at = edges[index + 1];
    const tone = stepTone(series, step);
    return [
      uprights(`step.${tone}`, [at]),
      labelled.includes(step) && label(`middle.strong.${tone}`, [at, 1], ratioText(step.ratio), { dy: -6 }),
      step.environment.length > 0 && label("middle.doubt.environment", [at, 1], "◆", { dy: 12 }),
    ];
  });
  return [
    strokes(
      "level",
      heights.map((height, index) => [index, index + 1].map((edge) => [edges[edge], y.at(height)])),
    ),
    marks,
  ];
}

// The pointer, or the arrow keys, pick a point to be described above the chart.
function addReadout(node, readout, series, runs, points) {
  const area = node.firstChild;
  const cursor = area.appendChild(svg("g"));
  let current;
  const pick = (index) => {
    current = Math.min(points.length - 1, Math.max(0, index));
    const { revision, time, job } = runs[current];
    put(cursor, dots("large.neutral", [points[current]]));
    put(
      readout,
      html("b", quantity(series.values[current], series.unit)),
      revision && [" at ", html("code", revisionText(revision))],
      ` · ${timeText(time)} · job ${job}`,
    );
  };
  node.tabIndex = 0;
  node.addEventListener("pointermove", (event) => {
    const { left, width } = area.getBoundingClientRect();
    pick(Math.floor(((event.clientX - left) / width) * points.length));
  });
  node.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") pick(current + (key === "ArrowLeft" ? -1 : 1));
  });
  pick(points.length - 1);
}

function chart(series, runs) {
  const TICKS = 5;
  const count = series.values.length;
  const at = (index) => (index + 0.5) / count;
  const named = distinct(
    Array.from({ length: TICKS }, (_, tick) => Math.floor(((tick + 0.5) * count) / TICKS)),
  );
  const x = {
    ticks: named.map((index) => [at(index), runs[index].revision?.slice(0, 8) ?? `job ${runs[index].job}`]),
  };
  const dates = named.map((index) =>
    label("middle.date", [at(index), 0], runs[index].time.slice(0, 10), { dy: 30 }),
  );
  const y = valueScale(extent(series.values), series.unit, 0.1);
  const points = series.values.map((value, index) => [at(index), y.at(value)]);
  const node = plot(
    "history",
    `${series.metric} over ${counted(count, "run")}, with ${counted(series.steps.length, "step")}`,
    x,
    y,
    strokes("thread.side-value", [points]),
    count <= 2000 && dots(count > 100 ? "small.side-value" : "side-value", points),
    stepMarks(series, y),
    dates,
  );
  const readout = html("p.readout");
  addReadout(node, readout, series, runs, points);
  return [readout, node];
}
