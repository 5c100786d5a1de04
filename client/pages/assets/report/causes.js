// Why a case changed: the functions or kernels that its profile names.

// Of a function or a kernel. A long one has a shorter label, which opens to show it whole.
function codeName({ name, label }) {
  if (!label) return html("code.symbol", name);
  return disclosure("details.symbol", html("summary", html("code", label)), () => html("code", name));
}

function placeOf({ name, file, line, library }) {
  if (file) return line > 0 ? `${file}:${line}` : file;
  return library && !name?.includes(library) ? library : null;
}

function directionOf(change) {
  return change < 0 ? "falls" : "rises";
}

// For the list, where a case is still closed.
function leadingCause({ causes }) {
  if (!causes.length) return null;
  const [cause] = causes;
  return html(
    "span.leading",
    html(`b.${directionOf(cause.delta_ns)}`, cause.amount),
    html("code", cause.label ?? cause.name),
    html(
      "span.faint",
      placeOf(cause)?.split("/").at(-1),
      causes.length > 1 && ` and ${causes.length - 1} more`,
    ),
  );
}

// Launches that did not change are not among a cause's facts.
function launchText({ grid, block }) {
  const steady = (shape) => shape?.value?.length > 0 && String(shape.baseline) === String(shape.value);
  return Object.entries({ grid, block })
    .filter(([, shape]) => steady(shape))
    .map(([noun, shape]) => `${noun} ${shape.value.join("×")}`);
}

function causesTable(row, names) {
  if (!row.causes.length) {
    return row.profile?.why && html("p.wide.remark", `No cause is named: ${row.profile.why}`);
  }
  const render = (cause) =>
    html(
      "tr",
      html("td.number", html(`b.${directionOf(cause.delta_ns)}`, cause.amount)),
      html(
        "td",
        codeName(cause),
        html("div.remark", [placeOf(cause), cause.facts, ...launchText(cause)].filter(Boolean).join(" · ")),
      ),
      [cause.time_ns?.baseline, cause.time_ns?.value].map((time) =>
        html("td.number.level", sampledTime(time)),
      ),
    );
  const level = (name) => html("th.number.level", name ?? "baseline");
  const titles = [">per call", "cause", level(names.baseline), level(names.value)];
  return html("div.causes.wide", table(titles, row.causes.map(render)));
}

// What many cases would otherwise repeat.
function aboutCauses(rows) {
  const unexplained = rows.filter((row) => !row.causes.length && row.profile?.why);
  const reasons = [...groupBy(unexplained, (row) => row.profile.why)].filter(([, own]) => own.length > 1);
  const hints = distinct(rows.flatMap((row) => row.causes.map(({ hint }) => hint)).filter(Boolean));
  return [
    reasons.map(([why, own]) =>
      html("p.remark.about", `No cause is named for ${counted(own.length, "case")}: ${why}`),
    ),
    hints.map((hint) => html("p.remark.about", `Hint: ${hint}`)),
  ];
}
