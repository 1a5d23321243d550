"""Typeset the reports' equations.toml into equations.json, as MathML and as Word's OMML.

Needs pandoc. The output is committed, so that users do not.
"""

import io
import json
import re
import subprocess
import tomllib
import zipfile
from itertools import combinations
from pathlib import Path

from docx.oxml.ns import nsmap, qn
from lxml import etree

ASSETS = Path(__file__).parents[1] / "src" / "gpstudio" / "report" / "assets"


def sources() -> dict[str, str]:
    """Each formula as a paragraph of pandoc's Markdown."""
    groups = tomllib.loads((ASSETS / "equations.toml").read_text(encoding="utf-8"))
    display, terms = groups["display"], groups["terms"]
    for count in range(1, len(terms) + 1):
        for chosen in combinations(terms, count):
            parts = [display["eq_kernel"], *(terms[term].strip() for term in chosen)]
            display["_".join(["eq_kernel", *chosen])] = " + ".join(parts)
    inline = {key: f"${tex}$" for key, tex in groups["inline"].items()}
    return inline | {key: f"$${tex}$$" for key, tex in display.items()}


def pandoc(markdown: str, *options: str) -> bytes:
    command = ["pandoc", "--fail-if-warnings", "--wrap=none", "-o", "-", *options]
    return subprocess.run(command, input=markdown.encode(), capture_output=True, check=True).stdout


def mathml(markdown: str) -> list[str]:
    page = pandoc(markdown, "-t", "html", "--mathml").decode()
    page = re.sub(r' xmlns="[^"]*"|</?semantics>|<annotation.*?</annotation>', "", page)
    # Chromium knows no mathvariant, and these already are the bold letters of Unicode.
    page = re.sub(r'<mstyle mathvariant="bold">(.*?)</mstyle>', r"<mrow>\1</mrow>", page)
    page = page.replace("<mo>ℓ</mo>", "<mi>ℓ</mi>")
    return [_with_small_brackets(formula) for formula in re.findall(r"<math.*?</math>", page)]


def _with_small_brackets(formula: str) -> str:
    """Browsers pad a bracket that may stretch, so only those around a fraction may."""
    root = etree.fromstring(formula)
    for bracket in root.xpath("//mo[@stretchy='true'][not(..//mfrac)]"):
        bracket.set("stretchy", "false")
    return etree.tostring(root, encoding="unicode")


def omml(markdown: str) -> list[str]:
    with zipfile.ZipFile(io.BytesIO(pandoc(markdown, "-t", "docx"))) as package:
        body = etree.fromstring(package.read("word/document.xml"))
    found = body.xpath("//w:p/m:oMath | //w:p/m:oMathPara", namespaces=nsmap)
    # LibreOffice takes a lone star for an operator and drops a space, unless marked as text.
    for run in body.xpath("//m:r[m:t='*' or m:t='\u2001']", namespaces=nsmap):
        for properties in run.findall("m:rPr", nsmap):
            run.remove(properties)
        properties = etree.Element(qn("m:rPr"))
        etree.SubElement(properties, qn("m:nor"))
        run.insert(0, properties)
    # Canonical XML declares only the namespaces that a formula uses.
    return [etree.tostring(formula, method="c14n", exclusive=True).decode() for formula in found]


def main() -> None:
    formulas = sources()
    markdown = "\n\n".join(formulas.values())
    typeset = zip(formulas.items(), mathml(markdown), omml(markdown), strict=True)
    entries = {key: {"tex": tex, "mathml": web, "omml": word} for (key, tex), web, word in typeset}
    text = json.dumps(entries, ensure_ascii=False, indent=1)
    (ASSETS / "equations.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
