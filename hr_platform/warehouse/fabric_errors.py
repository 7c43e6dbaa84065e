"""Fabric's errors, told apart by number: a conflict can arrive as any class of exception."""

import re

from hr_platform.warehouse.errors import DriverError, TransientError, WarehouseError

# The driver ends each message with its number; one inside a quoted value is not taken for it.
_NUMBER = re.compile(r"\((\d+)\)(?= \(SQL\w+\)|; \[\w{5}\]|$)")
_CONFLICTS = {24556, 24706, 3960, 3961, 1205}
_SERVICE_BUSY = {24804, 6005, 40613, 40197, 40501, 49918, 49919, 49920}
_NO_DATABASE = 4060
_LOGIN_FAILED = 18456
_DENIED = {229, 230, 262, 368, 2760, 3701, 15247}
_TOO_LONG = {2628, 8152}


def missing_driver(driver: str) -> DriverError:
    return DriverError(
        f"{driver} is not installed. Install it from Microsoft, or name another in "
        "HR_FABRIC_DRIVER."
    )


def explain(state: str, text: str, driver: str) -> WarehouseError:
    numbers = {int(number) for number in _NUMBER.findall(text)} - {0}
    code = ", ".join([f"SQLSTATE {state}", *(f"error {number}" for number in sorted(numbers))])
    if state == "IM002" or (state == "01000" and "Can't open lib" in text):
        return missing_driver(driver)
    if numbers & _CONFLICTS or state == "40001":
        return TransientError(f"Another writer kept changing the warehouse ({code}). Try again.")
    if numbers & _SERVICE_BUSY:
        return TransientError(f"Fabric is busy or being updated ({code}). Try again later.")
    if _NO_DATABASE in numbers:
        return TransientError(
            f"Fabric cannot open the warehouse ({code}). Check HR_FABRIC_DATABASE, and that the "
            "capacity is running."
        )
    if _LOGIN_FAILED in numbers or state == "28000":
        return WarehouseError(
            f"Fabric refused the sign-in ({code}). Check HR_FABRIC_DATABASE, allow service "
            "principals to use Fabric APIs, and make the app a Contributor of the workspace."
        )
    if state.startswith(("08", "HYT")):
        return TransientError(
            f"Fabric cannot be reached, or the connection was lost ({code}). Check "
            "HR_FABRIC_SERVER, and that TCP port 1433 is open."
        )
    if numbers & _DENIED:
        return WarehouseError(
            f"Fabric denied a statement ({code}). Make the app a Contributor of the workspace."
        )
    if numbers & _TOO_LONG:
        return WarehouseError(f"A value is too long for its column ({code}). Widen the column.")
    return WarehouseError(f"Fabric refused a statement ({code}). Run `hr-platform doctor`.")
