// A case's differential flame graph, with callees under their callers.
//
// By default a frame's width is its time on the two variants together. Unlike the larger of the two, that
// adds up from callees to callers, and unlike either alone it leaves no function out.

const FRAME_HEIGHT = 22;

// `flames` has each caller ahead of its callees. Returns the same frames, linked.
function linkFrames(flames) {
  const path = [];
  return flames.map((flame, index) => {
    while (path.length > 1 && path.at(-1).depth >= flame.depth) path.pop();
    const [before, after] = [flame.baseline_ns ?? 0, flame.value_ns ?? 0];
    const frame = { ...flame, index, before, after, level: path.length, caller: path.at(-1), callees: [] };
    frame.caller?.callees.push(frame);
    path.push(frame);
    return frame;
  });
}

// The frames that show when `zoomed` fills the width, each with its left edge and its width, as fractions.
function placeFrames(zoomed, weigh) {
  const places = new Map();
  for (let frame = zoomed.caller; frame; frame = frame.caller) places.set(frame, [0, 1]);
  const place = (frame, left, width) => {
    places.set(frame, [left, width]);
    const callees = frame.callees.filter((callee) => weigh(callee) > 0);
    const whole = Math.max(
      weigh(frame),
      callees.reduce((sum, callee) => sum + weigh(callee), 0),
    );
    for (const callee of callees) {
      const share = (width * weigh(callee)) / whole;
      place(callee, left, share);
      left += share;
    }
  };
  place(zoomed, 0, 1);
  return places;
}

function signedTime(time) {
  return time == null ? ABSENT : `${time < 0 ? "−" : "+"}${quantity(Math.abs(time), "ns")}`;
}

// An interval is for one frame alone, and of hundreds some exclude zero by chance.
function frameVerdict({ changed, before, after, low_ns, high_ns }) {
  if (changed) return after < before ? "faster" : "slower";
  return low_ns > 0 || high_ns < 0 ? "too small or unsure to mark among so many frames" : "within noise";
}

// A function that no sample fell in may still exist.
function sampledTime(time) {
  return time === 0 ? "not seen" : quantity(time, "ns");
}

function frameTimes(frame, names) {
  const interval = frame.low_ns != null && ` [${signedTime(frame.low_ns)}, ${signedTime(frame.high_ns)}]`;
  return [
    `${names.baseline ?? "baseline"} ${sampledTime(frame.before)} → ${names.value} ${sampledTime(frame.after)}`,
    `${signedTime(frame.after - frame.before)}${interval || ""}, ${frameVerdict(frame)}`,
  ];
}

// A function that moved is faster under one caller and slower under another, and may be named for only one.
function isNamed({ name, file, before, after }, causes) {
  return causes.some(
    (cause) =>
      cause.name === name &&
      (!cause.file || cause.file === file) &&
      directionOf(cause.delta_ns) === directionOf(after - before),
  );
}

// Where there is little room, a name gives up its namespaces and its class first.
function frameButton(frame, names, named) {
  const { changed, before, after } = frame;
  const label = frame.label ?? frame.name ?? "?";
  const [, scope, own] = label.match(frame.file?.endsWith(".py") ? /^(.*\.(?=.))?(.*)$/s : /^(.*::)?(.*)$/s);
  const strong = Math.abs(after - before) > 0.25 * Math.max(before, after);
  const classes = [
    changed && directionOf(after - before),
    changed && strong && "much",
    changed && after === 0 && "gone",
    changed && named && "named",
  ];
  return html(
    `button.frame.${classes.filter(Boolean).join(".")}`,
    { tabindex: -1, "aria-label": [label, ...frameTimes(frame, names)].join("; ") },
    changed && html("i", after < before ? "▼" : "▲"),
    scope && html("span.scope", scope),
    html("span", own),
  );
}

// Where an arrow key leads from a frame, among those that show.
function frameBeside(frame, key, places) {
  const level = [...places.keys()].filter((other) => other.level === frame.level);
  const widest = (a, b) => places.get(b)[1] - places.get(a)[1];
  return {
    ArrowUp: () => frame.caller,
    ArrowDown: () => frame.callees.filter((callee) => places.has(callee)).sort(widest)[0],
    ArrowLeft: () => level[level.indexOf(frame) - 1],
    ArrowRight: () => level[level.indexOf(frame) + 1],
  }[key]?.();
}

function flameLegend(names) {
  return html(
    "p.legend",
    legendKey("swatch.rises.much", "▲ slower"),
    legendKey("swatch.falls.much", "▼ faster"),
    legendKey("swatch.falls.much.gone", `seen only in ${names.baseline ?? "baseline"}`),
    legendKey("swatch", "within noise"),
    legendKey("swatch.named", "named as a cause"),
    html("span", "Paler is a change of under a quarter. Click or Enter zooms, arrows move, Esc goes back."),
  );
}

function flameGraph(row, names) {
  if (!row.profile?.flames?.length) return null;
  const frames = linkFrames(row.profile.flames);
  const [root] = frames;
  const buttons = frames.map((frame) => frameButton(frame, names, isNamed(frame, row.causes)));
  const readout = html("div.frame-readout");
  const graph = html("div.frames", { role: "group", "aria-label": "Flame graph" }, buttons);
  const widths = [
    ["both", ({ before, after }) => before + after],
    [names.baseline ?? "baseline", ({ before }) => before],
    [names.value, ({ after }) => after],
  ];
  let [zoomed, current, weigh, places] = [root, root, widths[0][1], null];

  const describe = (frame) => {
    const [times, change] = frameTimes(frame, names);
    const tone = frame.changed ? directionOf(frame.after - frame.before) : "faint";
    put(
      readout,
      html("div", html(`b.${tone}`, change), " ", html("span.faint", times)),
      html("div.title", html("span.faint", placeOf(frame)), " ", html("code", frame.name)),
    );
  };
  // The graph is one stop for the Tab key.
  const select = (frame) => {
    buttons[current.index].tabIndex = -1;
    current = frame;
    buttons[current.index].tabIndex = 0;
    describe(frame);
  };
  const choices = widths.map(([title, by]) => {
    const onclick = () => {
      weigh = by;
      zoom(by(zoomed) > 0 ? zoomed : root);
    };
    return html("button.badge.neutral", { onclick }, title);
  });
  const zoom = (target) => {
    zoomed = target;
    places = placeFrames(zoomed, weigh);
    for (const frame of frames) {
      const [button, place] = [buttons[frame.index], places.get(frame)];
      button.hidden = !place;
      if (!place) continue;
      button.classList.toggle("above", frame.level < zoomed.level);
      // The page's policy forbids style attributes, but not this.
      Object.assign(button.style, {
        left: `${100 * place[0]}%`,
        width: `${100 * place[1]}%`,
        top: `${frame.level * FRAME_HEIGHT}px`,
      });
    }
    graph.style.height = `${(extent([...places.keys()].map(({ level }) => level))[1] + 1) * FRAME_HEIGHT}px`;
    choices.forEach((choice, index) => choice.setAttribute("aria-pressed", widths[index][1] === weigh));
    select(places.has(current) ? current : zoomed);
  };

  for (const frame of frames) {
    const button = buttons[frame.index];
    button.addEventListener("mousemove", () => describe(frame));
    button.addEventListener("focus", () => select(frame));
    button.addEventListener("click", () => {
      select(frame);
      zoom(frame === zoomed ? (frame.caller ?? root) : frame);
    });
  }
  graph.addEventListener("keydown", (event) => {
    if (event.key === "Escape") zoom(root);
    if (!event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    buttons[(frameBeside(current, event.key, places) ?? current).index].focus();
  });
  zoom(root);
  const { rounds, samples } = row.profile;
  return html(
    "figure.flames.wide",
    html(
      "div.tools",
      html("h4", `Where the time goes: ${counted(samples, "sample")} in ${counted(rounds, "round")}`),
      html("span.remark", "Width is time in"),
      choices,
    ),
    flameLegend(names),
    graph,
    readout,
  );
}
