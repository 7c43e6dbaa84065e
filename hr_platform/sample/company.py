"""The invented company's departments, places, reasons and names. None describes a real one."""

from typing import NamedTuple

WORK_DOMAIN = "invented.example"
HOME_DOMAIN = "home.example"


class Department(NamedTuple):
    """A department, with its `share` of the workforce and the `title` of its usual job."""

    code: str
    name: str
    share: float
    yearly_turnover: float
    function_code: str
    function: str
    title: str
    hourly: bool


DEPARTMENTS = (
    Department("000100", "Manufacturing", 0.25, 0.17, "OPS", "Operations", "Assembler", True),
    Department("000200", "Distribution", 0.15, 0.24, "OPS", "Operations", "Handler", True),
    Department("000300", "Sales", 0.14, 0.19, "COM", "Commercial", "Account Executive", False),
    Department("000400", "Engineering", 0.13, 0.10, "TEC", "Technical", "Engineer", False),
    Department("000500", "Customer Care", 0.12, 0.28, "COM", "Commercial", "Adviser", True),
    Department("000600", "Finance", 0.06, 0.09, "ADM", "Administration", "Accountant", False),
    Department("000700", "Marketing", 0.05, 0.15, "COM", "Commercial", "Marketer", False),
    Department("000800", "IT", 0.05, 0.12, "TEC", "Technical", "Systems Analyst", False),
    Department("000900", "People", 0.035, 0.11, "ADM", "Administration", "Recruiter", False),
    Department("001000", "Legal", 0.015, 0.07, "ADM", "Administration", "Counsel", False),
)
# The index of Distribution, which hires seasonal workers for the year's end.
SEASONAL_DEPARTMENT = 1
# What the rates of leaving and of hiring are multiplied by in each month, January first.
LEAVING_SEASON = (1.4, 1.0, 1.1, 1.1, 1.0, 1.1, 1.0, 1.2, 1.1, 0.8, 0.6, 0.6)
HIRING_SEASON = (1.0, 1.2, 1.4, 1.2, 1.2, 1.2, 0.6, 0.7, 1.5, 1.2, 0.6, 0.2)

# Code, name and share.
LOCATIONS = (
    ("COL", "Columbus", 0.42),
    ("RNO", "Reno", 0.24),
    ("AUS", "Austin", 0.18),
    ("REM", "Remote", 0.16),
)
# Code and share.
PAYROLL_COMPANIES = {"XQA": 0.6, "XQB": 0.28, "XQC": 0.12}
GRADES = ("Junior ", "", "Senior ", "Principal ")

# Code, description and share of the leavers.
_VOLUNTARY = (
    ("JOB", "Another job", 0.38),
    ("PER", "Personal reasons", 0.16),
    ("MOV", "Moved away", 0.10),
    ("RET", "Retirement", 0.06),
)
_INVOLUNTARY = (
    ("PRF", "Performance", 0.13),
    ("ATT", "Attendance", 0.09),
    ("RIF", "Position eliminated", 0.08),
)
LEAVING_REASONS = _VOLUNTARY + _INVOLUNTARY
SEASON_ENDED = "SEA"
TRANSFERRED = "TRF"
REASON_DESCRIPTIONS = {code: description for code, description, _ in LEAVING_REASONS} | {
    SEASON_ENDED: "End of seasonal work",
    TRANSFERRED: "Transfer between companies",
}
VOLUNTARY_REASONS = tuple(code for code, _, _ in _VOLUNTARY)
INVOLUNTARY_REASONS = (*(code for code, _, _ in _INVOLUNTARY), SEASON_ENDED)

FIRST_NAMES = (
    "Ada", "Amara", "Andrés", "Bao", "Björn", "Carmen", "Chidi", "Dana", "Dev", "Elena", "Emeka",
    "Farah", "Gabriel", "Hana", "Imani", "Ivan", "Jonah", "José", "Katherine", "Kenji", "Leila",
    "Malik", "Mei", "Nadia", "Omar", "Priya", "Quinn", "Robert", "Sofia", "Tomas", "William", "Zoë",
)  # fmt: skip
PREFERRED_NAMES = {"Gabriel": "Gabe", "Katherine": "Kate", "Robert": "Rob", "William": "Will"}
# Surnames are joined from two halves, so that they are plainly invented.
SURNAME_STARTS = (
    "Alder", "Bram", "Cinder", "Dun", "Elder", "Fenn", "Gorse", "Hazel", "Ink", "Juniper", "Kettle",
    "Lark", "Moss", "Nettle", "Otter", "Pebble", "Quill", "Rush", "Sorrel", "Thistle",
)  # fmt: skip
SURNAME_ENDS = ("barrow", "brook", "combe", "croft", "fold", "hollow", "mere", "vale", "wick")
