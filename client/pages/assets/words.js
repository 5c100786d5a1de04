// Numbers and names as people read them, in the same forms as matrixctl's tables.

const ABSENT = "–";
const byName = new Intl.Collator("en", { numeric: true }).compare;
const number = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 }).format;

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 || noun.endsWith("s") ? "" : "s"}`;
}

function unitOf(metric) {
  return metric.endsWith("_ns") ? "ns" : metric.endsWith("_bytes") ? "bytes" : "count";
}

// What the metrics are that do not describe one warm call's time.
const METRIC_WORDS = new Map([
  ["first_call_ns", "the first call in a fresh process"],
  ["cpu_ns", "CPU time of all threads and children"],
  ["peak_rss_bytes", "the most resident memory"],
  ["held_bytes", "memory held after the first call"],
  ["jit_builds", "compilations up to the end of the first call"],
  ["first_call_builds", "compilations in the first call alone"],
]);

const DURATIONS = [
  [7200e9, 3600e9, "h"],
  [120e9, 60e9, "min"],
  [999.5e6, 1e9, "s"],
  [999.5e3, 1e6, "ms"],
  [999.5, 1e3, "µs"],
  [0, 1, "ns"],
];

// `digits` is for the ticks of a narrow axis, which need more than three.
function quantity(value, unit, digits = 3) {
  if (value == null) return ABSENT;
  const size = Math.abs(value);
  if (unit === "ns") {
    const [, scale, name] = DURATIONS.find(([from]) => size >= from);
    const scaled = value / scale;
    return `${Math.abs(scaled) >= 99.95 ? scaled.toFixed(digits - 3) : scaled.toPrecision(digits)} ${name}`;
  }
  if (unit === "bytes") {
    const power = Math.min(4, Math.max(0, Math.floor(Math.log2(size) / 10)));
    return `${+(value / 1024 ** power).toPrecision(digits + 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
  }
  const text =
    size >= 1e7
      ? value.toExponential(digits - 1).replace("+", "")
      : number(Number.isInteger(value) ? value : +value.toPrecision(digits + 1));
  return unit && unit !== "count" ? `${text} ${unit}` : text;
}

// For an axis or a narrow column, where a unit such as "items/s" would not fit.
function shortQuantity(value, unit, digits) {
  return quantity(value, unit === "ns" || unit === "bytes" ? unit : null, digits);
}

function ratioDigits(ratio) {
  return ratio >= 100
    ? 0
    : ratio >= 10
      ? 1
      : ratio >= 0.1 || ratio <= 0
        ? 2
        : Math.ceil(-Math.log10(ratio)) + 1;
}

function ratioText(ratio) {
  return ratio == null ? ABSENT : `${ratio.toFixed(ratioDigits(ratio))}×`;
}

function intervalText({ ratio, low, high }) {
  if (ratio == null || low == null || high == null) return "";
  const digits = ratioDigits(ratio);
  return high / ratio > 1000 ? "[0, ∞]" : `[${low.toFixed(digits)}, ${high.toFixed(digits)}]`;
}

// An import's revision may be any text, which is kept whole.
function revisionText(revision) {
  return revision == null ? ABSENT : /^[0-9a-f]{40,}$/.test(revision) ? revision.slice(0, 10) : revision;
}

function timeText(time) {
  return time ? `${time.slice(0, 10)} ${time.slice(11, 16)} UTC` : ABSENT;
}

function factText(value) {
  return value == null
    ? "(none)"
    : value === ""
      ? "(empty)"
      : typeof value === "string"
        ? value
        : JSON.stringify(value);
}

function phrasesText(phrases) {
  return phrases.join(phrases.some((phrase) => phrase.includes(",")) ? "; " : ", ");
}

function changeText({ key, before, after }) {
  return `${key}: ${factText(before)} → ${factText(after)}`;
}

// A case's name with its axes set back, and a chance to wrap after each.
function caseName(name) {
  const at = name.indexOf("[");
  if (at < 1) return html("span.name", name);
  const axes = name.slice(at).split(/(?<=,)/);
  return html(
    "span.name",
    name.slice(0, at),
    html(
      "span.axes",
      axes.map((axis) => [html("wbr"), axis]),
    ),
  );
}
