"""The PostgreSQL stand-in, printing the number of statements that it has sent."""

import atexit
from typing import Any

from hr_platform_tests.warehouse.stand_in import StandIn

sent: list[str] = []
atexit.register(lambda: print(len(sent)))


class Counting(StandIn):
    def query(self, sql: str, *rest: Any) -> Any:
        sent.append(sql)
        return super().query(sql, *rest)

    def _run(self, sql: str, *rest: Any) -> None:
        sent.append(sql)
        super()._run(sql, *rest)
