"""The measures and the leaders' role, in DAX. The marts do the counting, and these only add up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from hr_platform.powerbi.semantic_model import REFRESH_KEY, Table

WHOLE, FRACTIONAL, RATE = "#,0", "#,0.0", "0.0%"
# From the month table, since a group's own last row would keep it alive after it has emptied.
FIRST_MONTH = "FIRSTDATE('Month'[month_start])"
LAST_MONTH = "LASTDATE('Month'[month_start])"
EXITS_KNOWN = "KEEPFILTERS('Month'[exits_known] = TRUE())"
VOLUNTARY_KNOWN = "KEEPFILTERS('Month'[voluntary_exits_known] = TRUE())"


@dataclass(frozen=True)
class Measure:
    name: str
    description: str
    expression: str
    # A measure without one is hidden.
    format: str | None = WHOLE


MEASURES = (
    Measure(
        "Opening headcount",
        "People employed when the period began.",
        f"CALCULATE(SUM('Workforce'[opening_headcount]), {FIRST_MONTH})",
    ),
    Measure(
        "Closing headcount",
        "People employed when the period ended, or at the newest snapshot.",
        f"CALCULATE(SUM('Workforce'[closing_headcount]), {LAST_MONTH})",
    ),
    Measure(
        "Average headcount",
        "Mean of the daily headcounts across all the period's days.",
        "DIVIDE(SUM('Workforce'[person_days]), SUM('Month'[days_counted]))",
        FRACTIONAL,
    ),
    Measure(
        "Closing FTE",
        "FTE of the closing headcount. Show it with People without FTE, whom it leaves out.",
        f"CALCULATE(SUM('Workforce'[closing_fte]), {LAST_MONTH})",
        FRACTIONAL,
    ),
    Measure(
        "People without FTE",
        "Those of the closing headcount for whom the export gives no FTE.",
        "[Closing headcount] - "
        "CALCULATE([Closing headcount], NOT(ISBLANK('Workforce'[closing_fte])))",
    ),
    Measure("Hires", "Employments that start in the period.", "SUM('Workforce'[hires])"),
    Measure(
        "Appeared",
        "People who entered the export without a hire that explains it.",
        "SUM('Workforce'[appeared])",
    ),
    Measure(
        "Exits",
        "Separations plus vanished, in the months for which the exports can show who left.",
        f"CALCULATE(SUM('Workforce'[separations]) + SUM('Workforce'[vanished]), {EXITS_KNOWN})",
    ),
    Measure(
        "Voluntary exits",
        "Exits that are classed as voluntary; blank while nothing classifies exits.",
        f"CALCULATE(SUM('Workforce'[voluntary_exits]), {VOLUNTARY_KNOWN})",
    ),
    Measure(
        "Turnover",
        "Exits over the average headcount of the same months, not annualised.",
        f"DIVIDE([Exits], CALCULATE([Average headcount], {EXITS_KNOWN}))",
        RATE,
    ),
    Measure(
        "Voluntary turnover",
        "Voluntary exits over the average headcount of the same months, not annualised.",
        f"DIVIDE([Voluntary exits], CALCULATE([Average headcount], {VOLUNTARY_KNOWN}))",
        RATE,
    ),
    Measure(
        "Days behind turnover",
        "The days that the rates cover: fewer than the period's if it is unfinished or unknown.",
        f"CALCULATE(SUM('Month'[days_counted]), {EXITS_KNOWN})",
    ),
)
PAY = Measure(
    "Closing annual pay",
    "Annual base pay of the closing headcount; blank unless all of it is in one currency.",
    "CALCULATE(IF(DISTINCTCOUNT('Workforce'[currency]) = 1, SUM('Workforce'[closing_annual_pay])), "
    f"NOT(ISBLANK('Workforce'[closing_annual_pay])), {LAST_MONTH})",
)

_IS_READER = "'Sign-in'[sign_in] = USERPRINCIPALNAME()"
# The rows that a leader may see, by table. The reporting line's filter reaches Workforce.
LEADER_FILTERS = {
    "Sign-in": _IS_READER,
    "Reporting line": "'Reporting line'[leader_person_id] IN "
    f"CALCULATETABLE(VALUES('Sign-in'[person_id]), {_IS_READER})",
}


def model_measures(tables: Iterable[Table], *, restricted: bool) -> list[Measure]:
    """The measures, which all fail unless the tables are from one refresh of the marts.

    Power BI imports each table by itself, so a load can finish between two of them.
    """
    keys = ", ".join(f"ALLNOBLANKROW('{each.name}'[{REFRESH_KEY.name}])" for each in tables)
    guard = Measure(
        "One refresh",
        "True, or an error if the marts changed while they were being imported.",
        f"IF(COUNTROWS(DISTINCT(UNION({keys}))) > 1, "
        'ERROR("The marts changed during the import. Refresh again."), TRUE())',
        format=None,
    )
    shown = (*MEASURES, PAY) if restricted else MEASURES
    return [*(replace(m, expression=f"IF([{guard.name}], {m.expression})") for m in shown), guard]
