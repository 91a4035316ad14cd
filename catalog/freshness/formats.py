"""A freshness report for people, programs, test viewers and GitHub."""

from collections.abc import Callable
from xml.etree import ElementTree

import msgspec

from catalog.freshness.report import Finding, Freshness
from catalog.options import one_line, plural
from catalog.pricing.money import to_json


def text(report: Freshness) -> str:
    lines = [
        one_line(f"{f.level.upper()}  {f.subject}: {f.message}") + f"\n      {one_line(f.advice)}"
        for f in report.findings
    ]
    return "\n".join([*lines, _verdict(report)])


def as_json(report: Freshness) -> str:
    return msgspec.json.format(to_json(report), indent=2).decode()


def junit(report: Freshness) -> str:
    failures = sum(finding.level == "fail" for finding in report.findings)
    root = ElementTree.Element("testsuites")
    counts = {"tests": str(len(report.findings) + report.fresh), "failures": str(failures)}
    suite = ElementTree.SubElement(root, "testsuite", {"name": "catalog check", **counts})
    for finding in report.findings:
        case = ElementTree.SubElement(suite, "testcase", classname=finding.code, name=one_line(finding.subject))
        if finding.level == "fail":
            ElementTree.SubElement(case, "failure", message=one_line(finding.message)).text = _sentence(finding)
        else:
            ElementTree.SubElement(case, "system-out").text = _sentence(finding)
    if report.fresh:
        ElementTree.SubElement(suite, "testcase", classname="fresh", name="catalog")
    ElementTree.indent(root)
    return ElementTree.tostring(root).decode()


def github(report: Freshness) -> str:
    """Workflow commands, one a line, so that no name can start a command of its own."""
    lines = []
    for finding in report.findings:
        title = one_line(finding.subject).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
        command = "error" if finding.level == "fail" else "warning"
        message = f"{one_line(finding.subject)}: {_sentence(finding)}".replace("%", "%25")
        lines.append(f"::{command} title={title}::{message}")
    return "\n".join([*lines, _verdict(report)])


def _sentence(finding: Finding) -> str:
    return one_line(f"{finding.message} {finding.advice}")


def _verdict(report: Freshness) -> str:
    failures = sum(finding.level == "fail" for finding in report.findings)
    counts = f"{plural(failures, 'failure')}, {plural(len(report.findings) - failures, 'warning')}"
    return f"{'Fresh' if report.fresh else 'Stale'} at revision {report.revision}: {counts}."


FORMATS: dict[str, Callable[[Freshness], str]] = {"text": text, "json": as_json, "junit": junit, "github": github}
