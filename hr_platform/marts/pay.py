"""Base pay, its gaps between men and women, and representation, from the restricted mart."""

from dataclasses import replace

import polars as pl

from hr_platform.marts.cuts import NAMED, Cut, measure, select_rows
from hr_platform.marts.queries import PublishedMarts

# A gap needs this many men, and as many women.
FEWEST_OF_A_SEX = 5
# As in M, Male, "M - Male" and "Man / Male".
_MEN, _WOMEN = r"^(m|male|man)\b", r"^(f|w|female|woman)\b"


def base_pay(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    """Annual base pay when the cut's last month closes, for each currency and group.

    The `total` is as contracted. Means, medians and gaps are of pay over FTE, so that part-time
    work is no gap, and someone without an FTE counts as full-time. They leave out anyone who has
    no pay, or is paid in several currencies. A gap is men's less women's, as a share of men's.
    """
    rows, parameters = select_rows(marts, replace(cut, first_month=cut.last_month, restricted=True))
    keys = "".join(f'"{name}", ' for name in dict.fromkeys([*cut.by, "currency"]))
    gaps = ", ".join(
        f"CASE WHEN least(men, women) >= {FEWEST_OF_A_SEX} THEN "
        f"1 - {kind}(pay) FILTER (is_woman) / {kind}(pay) FILTER (is_man) END AS {kind}_gap"
        for kind in ("mean", "median")
    )
    pay = marts.query(
        f"""
        WITH paid AS (
            SELECT {keys} closing_annual_pay, closing_paid_fte,
                CASE WHEN count(*) OVER (PARTITION BY person_id) = 1 AND closing_headcount = 1
                    THEN closing_annual_pay::DOUBLE / coalesce(nullif(closing_paid_fte, 0), 1)
                END AS pay,
                regexp_matches(lower(gender), '{_MEN}') AS is_man,
                regexp_matches(lower(gender), '{_WOMEN}') AS is_woman
            FROM ({rows}) WHERE closing_annual_pay > 0
        )
        SELECT {keys} count(pay) AS people,
            count(pay) FILTER (coalesce(closing_paid_fte, 0) = 0) AS without_fte,
            sum(closing_annual_pay)::DOUBLE AS total,
            mean(pay) AS mean_pay, median(pay) AS median_pay,
            count(pay) FILTER (is_man) AS men, count(pay) FILTER (is_woman) AS women, {gaps}
        FROM paid GROUP BY {keys.removesuffix(", ")} ORDER BY people DESC, {keys} total
        """,
        parameters,
    )
    for name in NAMED.keys() & cut.by:
        pay = pay.join(marts.read(f"dim_{NAMED[name]}"), name, "left", maintain_order="left")
    return pay


def representation(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    """Each group's closing headcount, and its `share` of the whole."""
    people = pl.col("closing_headcount")
    groups = measure(marts, replace(cut, first_month=cut.last_month, restricted=True))
    return groups.filter(people > 0).select(*cut.by, people, share=people / people.sum())
