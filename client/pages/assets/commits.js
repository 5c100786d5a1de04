// Commits, with what is known of them: tags, a subject and a page on their forge.

// Plain content, unless the address is on the web.
function forgeLink(url, ...content) {
  return /^https?:\/\//.test(url ?? "") ? html("a", { href: url, rel: "noreferrer" }, content) : content;
}

function commitName({ revision, subject, tags, url }) {
  return [
    forgeLink(url, html("code", { title: subject ?? revision }, revisionText(revision))),
    (tags ?? []).map((tag) => [" ", html("span.tag.release", tag)]),
  ];
}

function commitLine(commit) {
  return [commitName(commit), commit.subject && [" ", html("span.message", commit.subject)]];
}
