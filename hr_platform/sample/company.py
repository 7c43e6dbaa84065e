"""The invented company's departments, jobs, places, reasons and names. None is a real one."""

from typing import NamedTuple

WORK_DOMAIN = "invented.example"
HOME_DOMAIN = "home.example"


class BusinessUnit(NamedTuple):
    name: str
    executive_title: str


class Job(NamedTuple):
    """A kind of work, with its full-time `salary` at the middle grade in 2025."""

    title: str
    function_code: str
    salary: int
    hourly: bool = False


class Department(NamedTuple):
    """A department, with its `share` of the workforce and its usual `job`."""

    code: str
    name: str
    unit: BusinessUnit
    share: float
    yearly_turnover: float
    job: Job


JOB_FUNCTIONS = {
    "OPS": "Operations",
    "COM": "Commercial",
    "TEC": "Technical",
    "ADM": "Administration",
}
_SUPPLY = BusinessUnit("Supply Chain", "Chief Operating Officer")
_MARKETS = BusinessUnit("Markets", "Chief Commercial Officer")
_PRODUCTS = BusinessUnit("Products", "Chief Technology Officer")
_CORPORATE = BusinessUnit("Corporate Services", "Chief Financial Officer")
# A business unit's executive belongs to its first department.
DEPARTMENTS = (
    Department("000100", "Manufacturing", _SUPPLY, 0.2, 0.17, Job("Assembler", "OPS", 44000, True)),
    Department("000200", "Distribution", _SUPPLY, 0.13, 0.24, Job("Handler", "OPS", 41000, True)),
    Department("000300", "Sales", _MARKETS, 0.13, 0.19, Job("Account Executive", "COM", 78000)),
    Department("000400", "Engineering", _PRODUCTS, 0.12, 0.10, Job("Engineer", "TEC", 104000)),
    Department("000500", "Customer Care", _MARKETS, 0.1, 0.28, Job("Adviser", "COM", 43000, True)),
    Department("000600", "Finance", _CORPORATE, 0.05, 0.09, Job("Accountant", "ADM", 76000)),
    Department("000700", "Marketing", _MARKETS, 0.045, 0.15, Job("Marketer", "COM", 72000)),
    Department("000800", "IT", _CORPORATE, 0.045, 0.12, Job("Systems Analyst", "TEC", 88000)),
    Department("000900", "People", _CORPORATE, 0.03, 0.11, Job("Recruiter", "ADM", 66000)),
    Department("001000", "Legal", _CORPORATE, 0.02, 0.07, Job("Counsel", "ADM", 128000)),
    Department("001100", "Quality", _SUPPLY, 0.035, 0.13, Job("Inspector", "TEC", 52000, True)),
    Department("001200", "Procurement", _SUPPLY, 0.03, 0.11, Job("Buyer", "ADM", 67000)),
    Department("001300", "Design", _PRODUCTS, 0.035, 0.13, Job("Designer", "TEC", 86000)),
    Department("001400", "Research", _PRODUCTS, 0.03, 0.08, Job("Scientist", "TEC", 110000)),
    Department("001500", "Executive Office", _CORPORATE, 0, 0, Job("Aide", "ADM", 90000)),
)
JOBS = tuple(each.job for each in DEPARTMENTS)
CHIEF_DEPARTMENT = len(DEPARTMENTS) - 1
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

# The grades of staff: the title's prefix, and what the job's salary is multiplied by.
GRADES = {"Junior ": 0.82, "": 1.0, "Senior ": 1.2, "Principal ": 1.42}
# The levels of the hierarchy: the title, and what is added to the job's salary.
LEVELS = {
    "{grade}{job}": 0,
    "{department} Manager": 40000,
    "Director of {department}": 75000,
    "Senior Director of {department}": 95000,
    "Vice President of {department}": 115000,
    "Senior Vice President of {department}": 130000,
    "Head of {department}": 145000,
    "{executive}": 270000,
    "Chief Executive": 450000,
}
STAFF, MANAGER = 0, 1
HEAD, EXECUTIVE, CHIEF = range(len(LEVELS))[-3:]
# Pay is reviewed, and teams are reorganised, on the first day of these months.
REVIEW_MONTH = 4
REORGANISATION_MONTHS = (2, 9)

# Each with its share.
FTES = {1.0: 0.87, 0.8: 0.06, 0.6: 0.03, 0.5: 0.04}
RACES = {
    "White": 0.52,
    "Hispanic or Latino": 0.17,
    "Black or African American": 0.14,
    "Asian": 0.11,
    "Two or more races": 0.04,
    "American Indian or Alaska Native": 0.012,
    "Native Hawaiian or Other Pacific Islander": 0.008,
}
CONTRACTOR_CATEGORIES = ("CONT", "1099")

# Code, description and share of the leavers.
_VOLUNTARY = (
    ("JOB", "Another job", 0.42),
    ("PER", "Personal reasons", 0.17),
    ("MOV", "Moved away", 0.11),
)
_INVOLUNTARY = (
    ("PRF", "Performance", 0.13),
    ("ATT", "Attendance", 0.09),
    ("RIF", "Position eliminated", 0.08),
)
LEAVING_REASONS = _VOLUNTARY + _INVOLUNTARY
RETIRED = "RET"
SEASON_ENDED = "SEA"
TRANSFERRED = "TRF"
REASON_DESCRIPTIONS = {code: description for code, description, _ in LEAVING_REASONS} | {
    RETIRED: "Retirement",
    SEASON_ENDED: "End of seasonal work",
    TRANSFERRED: "Transfer between companies",
}
VOLUNTARY_REASONS = (*(code for code, _, _ in _VOLUNTARY), RETIRED)
INVOLUNTARY_REASONS = (*(code for code, _, _ in _INVOLUNTARY), SEASON_ENDED)

WOMENS_NAMES = (
    "Ada", "Amara", "Carmen", "Dana", "Elena", "Farah", "Hana", "Imani", "Katherine", "Leila",
    "Mei", "Nadia", "Priya", "Quinn", "Sofia", "Zoë",
)  # fmt: skip
MENS_NAMES = (
    "Andrés", "Bao", "Björn", "Chidi", "Dev", "Emeka", "Gabriel", "Ivan", "Jonah", "José", "Kenji",
    "Malik", "Omar", "Robert", "Tomas", "William",
)  # fmt: skip
PREFERRED_NAMES = {"Gabriel": "Gabe", "Katherine": "Kate", "Robert": "Rob", "William": "Will"}
# Surnames are joined from two halves, so that they are plainly invented.
SURNAME_STARTS = (
    "Alder", "Bram", "Cinder", "Dun", "Elder", "Fenn", "Gorse", "Hazel", "Ink", "Juniper", "Kettle",
    "Lark", "Moss", "Nettle", "Otter", "Pebble", "Quill", "Rush", "Sorrel", "Thistle",
)  # fmt: skip
SURNAME_ENDS = ("barrow", "brook", "combe", "croft", "fold", "hollow", "mere", "vale", "wick")
