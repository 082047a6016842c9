import re
import shlex
from itertools import takewhile
from urllib.parse import unquote, urlsplit

import pytest

from docs.reference import commands, keys
from docs.reference.pages import DOCS, blocks, sections
from edge.cli import main

ROOT = DOCS.parent
PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "models/*/*.md", "provisioning/**/*.md")
    for page in ROOT.glob(pattern)
)

_COMMAND = re.compile(r"(?:^|[$|;#]|&&|sudo|time|\w=\S+|bin/)\s*perch (.+)", re.MULTILINE)
_BENCHMARK = re.compile(r"(?:dev bench |-m benchmarks\.)([a-z]\w*)")
_SHELL = ("", "sh", "console")


def inlines(text):
    return [child for block in blocks(text) for child in block.children or ()]


def broken_links(page):
    for token in inlines(page.read_text(encoding="utf-8")):
        link = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "none:")
        target = page.parent / unquote(link.path) if link.path else page
        if not link.scheme and (
            not target.exists() or (link.fragment and link.fragment not in sections(target))
        ):
            yield link.geturl()


def code_in(text):
    fenced = [
        block.content for block in blocks(text) if block.type == "fence" and block.info in _SHELL
    ]
    spans = [token.content for token in inlines(text) if token.type == "code_inline"]
    return "\n".join([*fenced, *spans]).replace("\\\n", " ")


def unknown_words(code):
    """Commands, flags and benchmarks that there are not."""
    for line in _COMMAND.findall(code):
        command, words = main, shlex.split(line, comments=True)
        for word in takewhile(lambda word: word not in ("|", ">", "&&", "&", ";"), words):
            flags = {"--help", *(flag for option in command.params for flag in option.opts)}
            if flag := re.match(r"\[?(--?[a-z][\w-]*)", word):
                if flag[1] not in flags:
                    yield f"{flag[1]} in: perch {line}"
            elif (inner := commands.subcommands(command)) and word.islower():
                if word not in inner:
                    yield f"{word} in: perch {line}"
                    break
                command = inner[word]
    for name in _BENCHMARK.findall(code):
        if not (ROOT / "benchmarks" / f"{name}.py").exists():
            yield f"benchmarks/{name}.py"


def in_any_page(find):
    return [f"{page.relative_to(ROOT)}: {found}" for page in PAGES for found in find(page)]


@pytest.mark.parametrize("reference", [commands, keys])
def test_a_reference_is_what_the_code_says(reference):
    written = reference.PAGE.read_text(encoding="utf-8")
    assert written == reference.markdown(), "run: python -m docs.reference"


def test_a_default_stands_beside_its_explanation_as_the_code_has_it():
    stated = {}
    for key in (key for group in keys.groups().values() for key in group if "`" in key.default):
        text = sections(DOCS / key.page)[key.anchor]
        row = re.search(rf"^\| `{key.name}` \|([^|]*)\|", text, re.MULTILINE)
        if row and "| Key | Default |" in text and key.name != "method":
            stated[key] = row[1].strip(" `[]")
    assert len(stated) > 20
    assert stated == {key: key.default.strip("`[]") for key in stated}


def test_every_link_leads_somewhere():
    assert in_any_page(broken_links) == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_command_line_names_real_commands_and_flags():
    assert in_any_page(lambda page: unknown_words(code_in(page.read_text(encoding="utf-8")))) == []
    assert list(unknown_words((ROOT / "device.yaml").read_text())) == []


def test_the_checks_find_what_is_wrong(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [b](#other) ![c](gone.png) [d](https://example.com)\n\n"
        "`perch fleet shove` `perch run --cycles 1 | wc -l` `./dev bench nothing`\n"
        "```sh\nsudo perch fleet push \\\n  --quickly  # --no-flag\njournalctl -u perch -p 4\n```\n"
    )
    assert list(broken_links(page)) == ["#other", "gone.png"]
    found = [problem.split()[0] for problem in unknown_words(code_in(page.read_text()))]
    assert found == ["--quickly", "shove", "benchmarks/nothing.py"]
