"""manual_test.py CONVOY: the manual and the help agree with the product."""

import json
import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = sys.argv.pop(1)


def convoy(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=True).stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def is_taken_from(block, source):
    remaining = (line.strip() for line in source.splitlines())
    return all(line.strip() in remaining for line in block.splitlines() if line.strip())


class Manual(unittest.TestCase):
    def test_code_is_from_what_runs(self):
        files = [*(ROOT / "examples").iterdir(), ROOT / "tests/package/fetched/CMakeLists.txt"]
        sources = [file.read_text() for file in files if file.is_file()]
        fenced = re.compile(r"^```(?:cpp|c|cmake|fortran|python)\n(.*?)^```", re.M | re.S)
        blocks = [(page, block) for page in PAGES for block in fenced.findall(page.read_text())]
        self.assertGreater(len(blocks), 10)
        for page, block in blocks:
            with self.subTest(page=page.name, block=block):
                self.assertTrue(any(is_taken_from(block, source) for source in sources))

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, link=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_every_variable_is_described(self):
        names = re.findall(r"(?:CONVOY|STARPU)_\w+", json.dumps(convoy("info", "--json")))
        self.assertIn("CONVOY_WINDOW", names)
        for name in names:
            self.assertIn(f"`{name}`", (ROOT / "docs/tuning.md").read_text())

    def test_every_help_has_an_example(self):
        commands = [[]]
        for command in commands:
            text = convoy(*command, "--help")
            self.assertRegex(text, "Example: .*" + " ".join(["convoy", *command][:2]))
            listed = text.partition("Subcommands:")[2]
            commands += [[*command, name] for name in re.findall(r"^  (\w+)", listed, re.M)]
        self.assertIn(["lda", "train"], commands)


unittest.main()
