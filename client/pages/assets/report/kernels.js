// How the CUDA code in each variant's build differs from the baseline's.

function deviceCodeLines(report) {
  return (report.device_code ?? []).map(({ variant, summary }) =>
    html("p", `Device code of ${variant}: ${summary}`),
  );
}

function kernelRow(kernel) {
  const tone = { fail: "bad", incomplete: "doubt" }[kernel.gate] ?? "neutral";
  const threads = kernel.block_threads?.value ?? kernel.block_threads?.baseline;
  const facts = [
    kernel.architecture,
    kernel.file,
    threads && `occupancy with ${counted(threads, "thread")} a block`,
    kernel.diff && `its diff is among the artifacts: ${kernel.diff}`,
  ];
  return html(
    "tr",
    html(
      "td",
      codeName(kernel),
      html("div.remark", facts.filter(Boolean).join(" · ")),
      kernel.notes.map((note) => html("div.remark.changes", note)),
    ),
    kernel.figures.map(({ title, text, differs }) =>
      html(differs ? "td.number" : "td.number.faint", { "data-title": title }, text ?? ABSENT),
    ),
    html("td", badge(tone, kernel.result)),
  );
}

function kernelsSection(report) {
  const all = report.device_code ?? [];
  const shown = all.filter(({ differing, notes }) => differing.length > 0 || notes.length > 0);
  const render = ({ variant, differing, notes }) => [
    all.length > 1 && html("h3", variant),
    notes.map((note) => html("p.remark", note)),
    differing.length > 0 &&
      pagedTable(
        ["kernel", ...differing[0].figures.map(({ title }) => `>${title}`), "result"],
        differing,
        kernelRow,
      ),
  ];
  return shown.length > 0 && section("Kernels", html("div.kernels", shown.map(render)));
}
