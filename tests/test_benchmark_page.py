from dataclasses import replace

from benchmarks import all as everything
from benchmarks.page import ELSEWHERE, read_sections

SECTIONS = {
    name: everything.Section(name.title(), name, "topic.md", needs_photos=False)
    for name in ("first", "second")
}


def test_a_section_is_remade_alone_and_in_its_place(tmp_path, monkeypatch):
    page = tmp_path / "benchmarks.md"
    (tmp_path / "topic.md").write_text("# Topic\n\n## Measured\n\n`./dev bench year` takes 2 s.\n")
    for text, name in (("1 s", "second"), ("2 s", "first"), ("3 s", "second")):
        monkeypatch.setattr(everything, "measure", lambda _, text=text: text)
        assert everything.remake(page, SECTIONS, [name]) == []
    first, second, (title, links) = read_sections(page).items()
    assert (first, second, title) == (("First", "2 s"), ("Second", "3 s"), ELSEWHERE)
    assert "| [Topic](topic.md#measured) | `year` |" in links


def test_a_section_that_fails_or_lacks_a_package_keeps_its_figures(tmp_path):
    page = tmp_path / "benchmarks.md"
    page.write_text("## First\n\n2 s\n")
    # There is no benchmark of that name.
    assert everything.remake(page, SECTIONS, ["first"]) == ["first"]
    lacking = {name: replace(one, packages=("no_such",)) for name, one in SECTIONS.items()}
    assert everything.remake(page, lacking, list(lacking)) == []
    sections = read_sections(page)
    assert sections["First"] == "2 s"
    assert sections["Second"] == "Not measured: `./dev bench second` needs no_such."
