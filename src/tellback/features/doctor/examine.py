"""Runs the checks."""

from tellback.agents.combined import discard_combined_index
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.results import DoctorReport, Finding
from tellback.core.run import as_text
from tellback.features.doctor import Check, Issue, archives, databases, retention, surroundings

# In order: each is repaired before the next one looks.
CHECKS: list[tuple[str, Check]] = [
    ("settings", surroundings.check_settings),
    ("databases", databases.check_files),
    ("forgetting", surroundings.check_forgetting),
    ("projects", surroundings.check_projects),
    ("vectors", databases.check_vectors),
    ("indexes", databases.check_indexes),
    ("copies", archives.check_copies),
    ("formats", archives.check_formats),
    ("model", surroundings.check_model),
    ("backlog", databases.check_backlog),
    ("sources", surroundings.check_sources),
    ("retention", retention.check_retention),
    ("hooks", surroundings.check_hooks),
    ("tracking", surroundings.check_tracking),
    ("graphiti", surroundings.check_graphiti),
]


def examine(registry: Registry, *, fix: bool) -> DoctorReport:
    report = DoctorReport()
    if fix:
        discard_combined_index(registry.home)
    for name, check in CHECKS:
        issues = _run(check, registry)
        if fix and any(issue.repair for issue in issues):
            failures = _repair(issues, report)
            issues = _run(check, registry) + failures
        report.checks.append(name)
        report.findings += [
            Finding(
                check=name,
                severity=issue.severity,
                agent=issue.agent,
                problem=as_text(issue.problem),
                advice=as_text(issue.advice),
                fixable=issue.repair is not None,
            )
            for issue in issues
        ]
        report.ok = all(finding.severity != "fault" for finding in report.findings)
        if name == "settings" and not report.ok:
            return report  # they say where the agents are, and what was forgotten
    report.agents = len(registry.agents())
    return report


def repair_databases(registry: Registry) -> list[str]:
    """Make a new agent.db wherever it is missing or ruined. Returns what was done, and what could not be."""
    report = DoctorReport()
    failures = _repair(_run(databases.check_files, registry), report)
    return report.fixed + [failure.problem for failure in failures]


def _run(check: Check, registry: Registry) -> list[Issue]:
    issues: list[Issue] = []
    try:
        issues.extend(check(registry))
    except (TellbackError, OSError) as error:
        issues.append(Issue("fault", str(error), "Mend that, and run `tellback doctor` again."))
    return issues


def _repair(issues: list[Issue], report: DoctorReport) -> list[Issue]:
    """Run the repairs, and return those that failed. One failure does not stop the others."""
    failures = []
    for issue in issues:
        if issue.repair is None:
            continue
        try:
            done = issue.repair()
        except (TellbackError, OSError) as error:
            advice = "Mend that, and run `tellback doctor --fix` again."
            failures.append(Issue("fault", f"The repair failed: {error}", advice, agent=issue.agent))
        else:
            report.fixed.append(as_text(f"{issue.agent}: {done}" if issue.agent else done))
    return failures
