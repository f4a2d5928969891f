"""What `doctor` found."""

from collections.abc import Iterator

from tellback.core.results import DoctorReport
from tellback.core.text import counted
from tellback.ui.cli.output import Line
from tellback.ui.display import one_line

_SIGNS = {"fault": ("x ", "red"), "warning": ("! ", "yellow"), "note": ("· ", "dim")}


def doctor_lines(report: DoctorReport) -> Iterator[Line]:
    for sentence in report.fixed:
        yield Line(("✓ ", "green"), one_line(sentence), fit="hang")
    for finding in sorted(report.findings, key=lambda finding: list(_SIGNS).index(finding.severity)):
        agent = f"{one_line(finding.agent)}: " if finding.agent else ""
        yield Line(_SIGNS[finding.severity], (agent, "cyan"), one_line(finding.problem), fit="hang")
        yield Line((one_line(finding.advice), "dim"), margin="  ")
    if report.fixed or report.findings:
        yield Line()
    if report.ok:
        yield Line(("✓ ", "green"), (f"No faults in {counted(report.agents, 'agent')}.", "bold"))
    else:
        faults = sum(finding.severity == "fault" for finding in report.findings)
        yield Line(_SIGNS["fault"], (f"Found {counted(faults, 'fault')}.", "bold"))
    yield Line((f"Checked {', '.join(report.checks)}.", "dim"), margin="  ")
