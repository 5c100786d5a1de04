"""What `matrix-ci comment` does when other jobs, people or the service get in its way, against forge.py.

Its modules are called in this process, with a clock on which waits take no time.
"""

import contextlib
import io
import os
import random
import re
import runpy
import shutil
import sys
import tempfile
import threading
import unittest
from email.utils import formatdate
from pathlib import Path
from unittest import mock

from forge import Forge

PROGRAM = Path(shutil.which("matrix-ci")).with_name("matrix-comment.pyz")
sys.path.insert(0, str(PROGRAM))
import forges  # noqa: E402
import publish  # noqa: E402
import sections  # noqa: E402

MAIN = runpy.run_path(str(PROGRAM))
OLD, NEW = "a" * 40, "b" * 40
FORGE = Forge()
threading.Thread(target=FORGE.serve_forever, daemon=True).start()


class Clock(threading.local):
    def __init__(self):
        self.waits = []

    def monotonic(self):
        return sum(self.waits)

    def sleep(self, seconds):
        self.waits.append(seconds)


class Lockstep:
    """A wait ends once every job is waiting or has ended, so all of them take each turn at the same time."""

    def __init__(self, jobs):
        self.busy, self.waiting, self.turn = jobs, 0, 0
        self.changed = threading.Condition()

    def monotonic(self):
        return 0

    def leave(self):
        with self.changed:
            self.busy -= 1
            if self.busy == 0:
                self.busy, self.waiting, self.turn = self.waiting, 0, self.turn + 1
                self.changed.notify_all()

    def sleep(self, seconds):
        with self.changed:
            turn = self.turn
            assert turn < 30
            self.waiting += 1
            self.leave()
            assert self.changed.wait_for(lambda: self.turn > turn, 120)


def report(name, rows=1, gate="pass"):
    table = "".join(f"| `{name}{row}` | µs×{'.' * 80} |\n" for row in range(rows))
    trailers = "".join(f"Matrix-Accept: {name}{row}\n" for row in range(rows))
    return f"### {name}\n\n| case | time |\n|---|---|\n{table}\n```text\n{trailers}```\n\n**Gate: {gate}**"


class Scenarios:
    def setUp(self):
        FORGE.reset()
        self.clock = publish.time = Clock()

    def post(self, name, state="pass", commit=OLD, run=1, attempt=1, text=None, **variables):
        text = report(name, gate=state) if text is None else text
        digest = sections.digest(commit, run, attempt, state, text)
        title = sections.title(name, "", commit)
        section = sections.Section(
            sections.digest(name), commit, run, attempt, state, digest, title, True, text
        )
        forge = forges.of_runner({**self.variables, **variables}, 7)
        return publish.Publisher(forge, section, MAIN["_cut"]).publish(150)

    def command(self, *arguments, text="", **variables):
        """Returns what it says."""
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            stack.enter_context(mock.patch.dict(os.environ, {**self.variables, **variables}))
            stack.enter_context(mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()))))
            said = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
            argv = ["--pull-request=7", f"--commit={OLD}", f"--artifacts={folder}", *arguments]
            self.assertEqual(MAIN["main"](argv), 0)
        return said.getvalue()

    def text(self):
        (comment,) = [each for each in FORGE.comments.values() if each["author"] == self.author]
        return comment["body"]

    def states(self):
        return {section.title.split("`")[1]: section.state for section in sections.parse(self.text())}

    def fail_writes(self, *answers):
        answers = list(answers)
        FORGE.intercept = lambda method, path: (
            answers.pop(0) if answers and self.is_write(method, path) else None
        )

    @staticmethod
    def is_write(method, path):
        return method != "GET" and "graphql" not in path

    def test_each_job_updates_its_section_and_the_worst_is_first(self):
        self.post("a100")
        self.post("h100", "fail")
        self.post("a100", "incomplete", run=2)
        self.assertEqual(list(self.states().items()), [("h100", "fail"), ("a100", "incomplete")])
        self.post("a100", "incomplete", run=2)
        self.assertEqual(len(FORGE.written), 3)

    def race(self, names, **options):
        """All read before any writes."""
        publish.time = lockstep = Lockstep(len(names))
        together, firsts = threading.Barrier(len(names)), iter(names)

        def hold(method, path):
            if self.is_write(method, path) and next(firsts, None):
                together.wait(120)

        def job(name):
            try:
                self.post(name, **options)
            finally:
                lockstep.leave()

        FORGE.intercept = hold
        threads = [threading.Thread(target=job, args=[name]) for name in names]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def test_jobs_that_create_or_edit_at_once_lose_nothing(self):
        names = [f"gpu{number}" for number in range(5)]
        self.race(names, state="running")
        self.assertEqual(FORGE.last_id, 105)
        self.assertEqual(self.states(), dict.fromkeys(names, "running"))
        self.race(names, state="fail")
        self.assertEqual(self.states(), dict.fromkeys(names, "fail"))

    def test_an_earlier_push_neither_overwrites_a_later_nor_looks_current(self):
        self.post("late", "running")
        self.post("removed")
        FORGE.head = NEW
        self.post("late", "fail", NEW, run=2)
        self.assertFalse(self.post("late", "pass", OLD, run=1, attempt=2))
        self.assertFalse(self.post("late", "pass", OLD, run=3))
        self.assertTrue(self.post("other", "pass", OLD))
        self.assertEqual(self.states(), {"late": "fail", "removed": "pass", "other": "pass"})
        self.assertEqual(self.text().count("**Out of date**"), 2)
        self.assertNotIn("✅", self.text())
        self.assertEqual(self.text().count("<details open>"), 1)

    def test_runs_are_ordered_by_their_numbers_if_the_head_cannot_be_read(self):
        FORGE.intercept = lambda method, path: (403, {}, {}) if path.endswith("/7") else None
        self.post("a", "fail", NEW, run=2)
        self.assertFalse(self.post("a", "pass", OLD, run=1))
        self.post("b", "pass", OLD, run=1)
        self.assertNotIn("✅", self.text())
        self.assertTrue(self.post("a", "running", NEW, run=2, attempt=2))

    def offer_only_comments(self, status):
        """They can be listed, made and edited."""

        def intercept(method, path):
            is_offered = method in ("PUT", "PATCH") or re.search(r"/(comments|notes)(\?|$)", path)
            return None if is_offered else (status, {"message": "No"}, {})

        FORGE.intercept = intercept

    def test_listing_making_and_editing_are_enough(self):
        for status in (403, 404, 501):
            self.setUp()
            self.offer_only_comments(status)
            self.post("a")
            copied = self.text()
            FORGE.comments.clear()
            others = [FORGE.add(author, copied) for author in ("mallory", "other[bot]")]
            self.post("a", GITHUB_GRAPHQL_URL=f"{FORGE.url}/api/graphql")
            for _ in range(120):
                FORGE.add("someone", "a remark")
            for name in "bcd":
                self.post(name, "fail", NEW if name == "d" else OLD)
            self.assertEqual(self.states(), {"d": "fail", "a": "pass", "b": "fail", "c": "fail"})
            self.assertEqual((self.text().count("❌"), self.text().count("date** (was fail)")), (1, 2))
            self.assertEqual([other["body"] for other in others], [copied] * 2)

    def test_a_second_comment_that_cannot_be_deleted_is_emptied(self):
        self.offer_only_comments(404)
        self.post("a")
        second = FORGE.add(self.author, self.text())
        self.post("a", "fail", run=2)
        self.assertEqual(
            FORGE.comments.pop(second["id"])["body"], "The benchmarks are in an earlier comment."
        )
        self.assertEqual(self.states(), {"a": "fail"})

    def test_a_comment_that_is_not_listed_is_not_made_again(self):
        FORGE.intercept = lambda method, path: (200, [], {}) if "page=" in path else None
        self.assertIn("is not listed", self.command())
        self.assertEqual(len(FORGE.comments), 1)

    def test_of_jobs_that_nothing_tells_apart_the_worse_is_shown(self):
        self.assertEqual([self.post("a", state) for state in ("pass", "fail", "pass")], [True, True, False])
        self.assertEqual(self.states(), {"a": "fail"})
        self.assertTrue(self.post("a", attempt=2))

    def test_sections_of_jobs_that_are_gone_do_not_pile_up(self):
        FORGE.head = NEW
        with mock.patch.object(sections, "MOST_OUTDATED", 2):
            self.assertEqual(
                [self.post(f"run{run}", run=run) for run in (2, 3, 4, 1)], [True, True, True, False]
            )
        self.assertEqual(list(self.states()), ["run4", "run3"])

    def test_others_copies_of_the_comment_are_left_alone_on_any_page(self):
        self.post("forged", run=99)
        copied = self.text()
        FORGE.reset()
        for author in ("mallory", "other[bot]", None):
            FORGE.add(author, copied)
        quoted = FORGE.add(self.author, "> " + copied)
        for _ in range(196):
            FORGE.add("someone", "a remark", hidden=self.kind == "gitlab")
        before = {number: dict(comment) for number, comment in FORGE.comments.items()}
        self.post("a")
        for _ in range(120):
            FORGE.add("someone", "a remark")
        self.post("b")
        self.assertEqual({number: FORGE.comments[number] for number in before}, before)
        del FORGE.comments[quoted["id"]]
        self.assertEqual(self.states(), {"a": "pass", "b": "pass"})

    def test_a_comment_that_is_deleted_or_edited_comes_back(self):
        self.post("a")
        FORGE.intercept = lambda method, path: method in ("PUT", "PATCH") and FORGE.comments.clear()
        self.post("b")
        self.assertEqual(self.states(), {"b": "pass"})
        FORGE.intercept = lambda method, path: None
        self.post("c")
        (comment,) = FORGE.comments.values()
        comment["body"] = comment["body"].replace(sections.digest("c"), "?").replace("\n", "\r\n")
        self.post("d")
        self.assertEqual(self.states(), {"b": "pass", "d": "pass"})
        self.assertIn(report("b"), self.text())
        self.post("b", "fail", run=2)
        comment["body"] = comment["body"].replace("❌ **Gate: fail** · ", "✅ ")
        self.post("e")
        self.assertIn("❌ **Gate: fail**", self.text())

    def test_long_reports_share_the_room_and_keep_their_worst_rows(self):
        limit = FORGE.limits[self.kind]
        self.post("short", text=report("short", 5))
        for name in "abc":
            self.post(name, "fail", text=report(name, limit // 150, "fail"))
        text = self.text()
        self.assertTrue(0.9 * limit < len(text.encode()) <= limit)
        self.assertIn(report("short", 5), text)
        for section in sections.parse(text)[:3]:
            name = section.title[1]
            self.assertIn(f"`{name}100`", section.report)
            self.assertIn(f"\n```text\nMatrix-Accept: {name}0\n", section.report)
            self.assertEqual((section.report.count("```"), section.report.count("cut to fit")), (2, 1))
            self.assertTrue(section.report.endswith("**Gate: fail**"))

    def test_a_lower_limit_is_found(self):
        FORGE.limits[self.kind] = 20000
        self.post("a", text=report("a", 500))
        self.assertIn("`a50`", self.text())

    def test_a_limit_is_waited_out_and_the_comment_read_again(self):
        self.post("a")
        (comment,) = FORGE.comments.values()
        self.post("b")
        both, comment["body"] = comment["body"], FORGE.written[0]
        self.clock.waits.clear()
        self.clock.sleep = lambda seconds: (
            self.clock.waits.append(seconds) or (seconds == 7 and comment.update(body=both))
        )
        self.fail_writes((429, {"message": "Retry later"}, {"Retry-After": 7}))
        self.post("c")
        self.assertEqual((self.clock.waits[0], list(self.states())), (7, ["a", "b", "c"]))

    def test_each_form_of_limit_has_its_wait(self):
        date = {"Date": formatdate(1000, usegmt=True)}
        for status, message, headers, seconds in [
            (403, "API rate limit exceeded", {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1030}, 31),
            (
                403,
                "You have exceeded a secondary rate limit",
                {"retry-after": 9, "x-ratelimit-remaining": 8},
                9,
            ),
            (403, "You have exceeded a secondary rate limit", {"x-ratelimit-reset": 4000}, 60),
            (429, "Retry later", {"RateLimit-Remaining": 0, "RateLimit-Reset": 1020}, 21),
            (503, "Down", {"Retry-After": formatdate(1010, usegmt=True)}, 11),
        ]:
            self.setUp()
            self.fail_writes((status, {"message": message}, {**date, **headers}))
            self.post("a")
            self.assertEqual((self.clock.waits[0], self.states()), (seconds, {"a": "pass"}))

    def test_waits_are_bounded(self):
        for answer, waits in [
            ((429, {}, {"Retry-After": 3600}), []),
            ((429, {}, {}), [60, 60]),
            ((502, "<html>", {}), [2, 4, 6]),
        ]:
            self.setUp()
            self.fail_writes(*[answer] * 9)
            self.assertIn(f": {answer[0]} ", self.command())
            self.assertEqual((self.clock.waits, FORGE.comments), (waits, {}))

    def test_a_write_whose_answer_is_lost_is_not_repeated(self):
        FORGE.after = lambda method: (504, {}, {}) if method == "POST" and FORGE.written else None
        self.post("a")
        self.assertEqual((len(FORGE.written), self.states()), (1, {"a": "pass"}))

    def test_the_token_follows_no_redirect_and_is_in_no_message(self):
        token = self.variables[self.token_name]
        for status in (301, 302, 307, 308):
            FORGE.intercept = lambda method, path, status=status: (
                status,
                {},
                {"Location": f"{FORGE.url}/away"},
            )
            self.assertIn("a redirect", self.command())
        self.assertNotIn("/away", [path for _, path in FORGE.requests])
        FORGE.intercept = lambda method, path: (400, {"message": f"bad {token}\n::error::x"}, {})
        self.assertTrue(self.command().endswith("400 bad (withheld) ::error::x\n"))
        FORGE.intercept = lambda method, path: (200, [token], {})
        self.assertRegex(self.command(), r"^warning: .* malformed \(TypeError\)\n$")
        said = self.command(**{self.token_name: f"{token}\nmore"})
        self.assertIn("holds a space", said)
        self.assertNotIn(token, said)
        FORGE.reset()
        self.command(text=f"a log with {token}", **{self.token_name: f"{token}\n"})
        self.assertIn("a log with (withheld)", self.text())

    def test_a_token_that_cannot_write_is_named_as_the_cause(self):
        self.assertIn("is not set", self.command(**{self.token_name: ""}))
        self.assertEqual(FORGE.requests, [])
        self.assertRegex(self.command(**{self.token_name: "reader-0123"}), "403 .*\nhint: ")
        self.assertRegex(self.command(**{self.token_name: "expired"}), "401 .*\nhint: ")
        self.assertEqual((self.clock.waits, FORGE.comments), ([], {}))

    def test_a_log_and_a_title_stay_text(self):
        self.post("victim", "fail")
        forged = self.text().replace(" fail ", " pass ").replace(" 1 1 ", " 9 9 ")
        log = f"````text\n```\n/merge\n\r/close\n/assign me\n{forged}\n\n</details>\n````\n\n**Gate: fail**"
        self.command("--section=`@all` <b>\n/merge · x", text=log)
        self.post("third")
        self.assertEqual(self.states(), {"victim": "fail", "@all <b> /merge · x": "none", "third": "pass"})
        self.assertIn(sections.defuse(log), self.text())
        self.assertEqual(FORGE.quick_actions, [])
        self.assertEqual(sections.defuse("x\n/src/a.c:1: error"), "x\n/src/a.c:1: error")

    def test_words_tell_sections_apart_unless_they_are_secrets(self):
        for word in ("--set=max_tokens=1", "--set=max_tokens=2"):
            for secret in ("--set=hub_token=one", "--set=hub_token=two"):
                self.command("--", word, secret)
        self.assertEqual(len(sections.parse(self.text())), 2)


class OnGitHub(Scenarios, unittest.TestCase):
    kind, author, token_name = "github", "github-actions[bot]", "GITHUB_TOKEN"
    variables = {  # noqa: RUF012
        "GITHUB_API_URL": f"{FORGE.url}/api/v3",
        "GITHUB_REPOSITORY": "acme/lib",
        "GITHUB_TOKEN": "workflow-0123",
    }

    def test_an_apps_or_a_persons_token_finds_its_own_comment(self):
        for token, self.author, more in [
            ("personal-0123", "bench", {}),
            ("app-0123", "bench[bot]", {"GITHUB_GRAPHQL_URL": f"{FORGE.url}/api/graphql"}),
            ("app-0123", "bench[bot]", {}),
        ]:
            FORGE.reset()
            self.post("a", GITHUB_TOKEN=token, **more)
            self.post("b", GITHUB_TOKEN=token, **more)
            self.assertEqual((list(self.states()), FORGE.last_id), (["a", "b"], 101))

    def test_a_persons_comment_is_not_taken_for_an_apps(self):
        FORGE.add("mallory", sections.opening("mallory"))
        self.post("a")
        self.assertEqual(self.states(), {"a": "pass"})

    def test_any_report_is_read_back_and_any_edit_survived(self):
        self.post("a")
        pieces = [*self.text().split("\n"), "\n", "\n", "\n\n", "\r", "/", " · ", "é", "9" * 5000]
        (section,) = sections.parse(self.text())
        draw = random.Random(1)
        for _ in range(1000):
            noise = "".join(draw.choices(pieces, k=draw.randrange(12)))
            written = [
                section._replace(report=sections.defuse(f"x\n{noise}")),
                section._replace(key="ff" * 4),
            ]
            text = sections.render(written, "", OLD, 65536, MAIN["_cut"])
            self.assertEqual(sections.parse(text), written)
            place = draw.randrange(len(text))
            edited = sections.parse(text[:place] + noise + text[place + draw.randrange(9) :])
            self.assertTrue(
                sections.render([*edited, section], "", OLD, 10**6, None).startswith(sections.MARKER)
            )

    def test_every_gate_stays_when_no_room_is_left_for_all_reports(self):
        url = "https://github.com/acme/lib/actions/runs/12345678901"
        many = [
            sections.Section(
                f"{n:08x}",
                OLD,
                12345678901,
                1,
                "pass" if n else "fail",
                "0" * 8,
                sections.title(f"compare, benchmarks/job.yaml, gpu: {n}", url, OLD),
                True,
                report("case", 5),
            )
            for n in range(200)
        ]
        text = sections.render(many, "", OLD, 65536, MAIN["_cut"])
        self.assertLessEqual(len(text.encode()), 65536)
        self.assertEqual((text.count("✅"), text.count("❌")), (199, 1))
        self.assertEqual(sections.parse(text)[0], many[0])


class OnGitLab(Scenarios, unittest.TestCase):
    kind, author, token_name = "gitlab", "bench", "GITLAB_TOKEN"
    variables = {  # noqa: RUF012
        "CI_API_V4_URL": f"{FORGE.url}/gitlab/api/v4",
        "CI_PROJECT_ID": "6",
        "CI_MERGE_REQUEST_PROJECT_ID": "5",
        "GITLAB_TOKEN": "personal-0123",
    }


if __name__ == "__main__":
    unittest.main()
