// Scales and plots. Positions are fractions of the plot's area, so nothing is measured or redrawn on a
// resize.

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

function clamp(fraction) {
  return Math.min(1, Math.max(0, fraction));
}

function evenTicks(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= most);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, i) => +((first + i) * step).toPrecision(12),
  );
}

function logTicks(low, high, most) {
  if (high / low < 4) return evenTicks(low, high, most);
  const [from, to] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const powers = Array.from({ length: to - from + 1 }, (_, i) => from + i);
  const within = (ticks) => ticks.filter((tick) => tick >= low && tick <= high);
  for (const factors of [
    [1, 2, 5],
    [1, 3],
  ]) {
    const ticks = within(powers.flatMap((power) => factors.map((factor) => +`${factor}e${power}`)));
    if (ticks.length <= most) return ticks;
  }
  const stride = Math.ceil(Math.log10(high / low) / most);
  return within(powers.filter((power) => power % stride === 0).map((power) => +`1e${power}`));
}

// `at` gives a value's position, and `ticks` pairs of a position and a label.
function logScale(low, high, label, most = 6) {
  const at = (value) => clamp(Math.log(value / low) / Math.log(high / low));
  return { at, ticks: logTicks(low, high, most).map((tick) => [at(tick), label(tick)]) };
}

function linearScale(low, high, label, most = 6) {
  const at = (value) => clamp((value - low) / (high - low));
  return { at, ticks: evenTicks(low, high, most).map((tick) => [at(tick), label(tick)]) };
}

// For measured values: logarithmic if they are far apart. It spans at least `least` of their size, so that
// noise does not look like a change.
function valueScale([low, high], unit, least, most = 5) {
  if (low > 0 && high / low > 5)
    return logScale(low / 1.15, high * 1.15, (tick) => shortQuantity(tick, unit), most);
  const size = Math.max(Math.abs(low), Math.abs(high));
  const span = Math.max((high - low) * 1.12, size * least) || 1;
  const from = Math.max((low + high - span) / 2, low < 0 ? -Infinity : 0);
  return linearScale(from, from + span, (tick) => shortQuantity(tick, unit, span < size / 15 ? 4 : 3), most);
}

function percent(fraction) {
  return `${(100 * fraction).toFixed(2)}%`;
}

function xy([x, y]) {
  return `${(1000 * x).toFixed(1)} ${(1000 * (1 - y)).toFixed(1)}`;
}

// Any number of marks of one kind are a single path, whose stroke keeps its width however the plot is
// stretched.
function strokes(classes, runs) {
  const d = runs.map((points) => `M${points.map(xy).join("L")}`).join("");
  return svg("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" }, svg(`path.${classes}`, { d }));
}

function dots(classes, points) {
  return strokes(
    `dots.${classes}`,
    points.map((point) => [point, point]),
  );
}

function uprights(classes, positions) {
  return strokes(
    classes,
    positions.map((x) => [
      [x, 0],
      [x, 1],
    ]),
  );
}

function levels(classes, positions) {
  return strokes(
    classes,
    positions.map((y) => [
      [0, y],
      [1, y],
    ]),
  );
}

function label(classes, [x, y], text, shift = {}) {
  return svg(`text.${classes}`, { x: percent(x), y: percent(1 - y), ...shift }, text);
}

// `x` and `y` have `ticks`, and `x` perhaps a `title`. `size` is a class that sets the height.
function plot(size, description, x, y, ...marks) {
  return html(
    `div.plot.${size}`,
    svg(
      "svg",
      { role: "img", "aria-label": description },
      levels(
        "grid",
        y.ticks.map(([at]) => at),
      ),
      levels("axis", [0]),
      x.ticks.map(([at, text]) => label("middle", [at, 0], text, { dy: 16 })),
      y.ticks.map(([at, text]) => label("end", [0, at], text, { dx: -8, dy: 4 })),
      x.title && label("middle", [0.5, 0], x.title, { dy: x.ticks.length ? 32 : 16 }),
      marks,
    ),
  );
}

function legendKey(classes, text) {
  return html(`span.key.${classes}`, html("i"), text);
}
