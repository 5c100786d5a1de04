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

// Tags along the foot, the later one where two would collide, and a pencil between the values of two editions
// of the workload.
function runMarks(series, runs) {
  const count = runs.length;
  const spaced = (indices, gap) =>
    indices.reduceRight((kept, index) => (kept[0] - index < gap * count ? kept : [index, ...kept]), []);
  const tagged = [...runs.keys()].filter(
    (index) => runs[index].tags?.length > 0 && runs[index].revision !== runs[index - 1]?.revision,
  );
  const edits = series.edits ?? [];
  return [
    spaced(tagged, 0.08).map((index) =>
      label("middle.release", [(index + 0.5) / count, 0], runs[index].tags[0].slice(0, 16), { dy: -5 }),
    ),
    uprights(
      "edit",
      edits.map((index) => index / count),
    ),
    spaced(edits, 0.015).map((index) => label("middle.doubt.edited", [index / count, 1], "✎", { dy: 26 })),
  ];
}

// The pointer, or the arrow keys, pick a point to be described above the chart. A click or Enter opens its
// report, but a finger has no other way to point.
function addReadout(node, readout, series, runs, points) {
  const area = node.firstChild;
  const cursor = area.appendChild(svg("g"));
  let current;
  const pick = (index) => {
    current = Math.min(points.length - 1, Math.max(0, index));
    const run = runs[current];
    put(cursor, dots("large.neutral", [points[current]]));
    put(
      readout,
      html("b", quantity(series.values[current], series.unit)),
      run.revision && html("span.commit", " at ", commitLine(run)),
      html(
        "span",
        series.edits?.includes(current) && " · workload edited",
        ` · ${timeText(run.time)} · `,
        reportLink(series, run.job),
      ),
    );
  };
  const point = (event) => {
    const { left, width } = area.getBoundingClientRect();
    pick(Math.floor(((event.clientX - left) / width) * points.length));
  };
  const open = () => readout.querySelector(".report").click();
  const keys = new Map([
    ["ArrowLeft", () => pick(current - 1)],
    ["ArrowRight", () => pick(current + 1)],
    ["Home", () => pick(0)],
    ["End", () => pick(points.length)],
    ["Enter", open],
  ]);
  node.tabIndex = 0;
  node.addEventListener("pointermove", point);
  node.addEventListener("click", (event) => {
    point(event);
    if (event.pointerType !== "touch") open();
  });
  node.addEventListener("keydown", (event) => {
    if (!keys.has(event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    keys.get(event.key)();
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
    runMarks(series, runs),
    dates,
  );
  const readout = html("p.readout", { "aria-live": "polite" });
  addReadout(node, readout, series, runs, points);
  return [readout, node];
}
