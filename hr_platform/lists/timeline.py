"""One person's starts, changes of job and exits, each with the file that first showed it."""

import polars as pl

from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.queries import PublishedMarts


def timeline(marts: PublishedMarts, person_id: str) -> pl.DataFrame:
    """Newest first. `what` is a type of start or exit, or the column that changed."""
    return marts.query(
        """
        WITH jobs AS (
            UNPIVOT (
                SELECT employment_number, valid_from, snapshot_date,
                    coalesce(COLUMNS(['position_id', 'job_title', 'department_name',
                        'location_name', 'cost_center_name', 'job_function_name',
                        'payroll_company_code', 'worker_category', 'business_unit',
                        'manager_person_id']), ''),
                    coalesce(fte::DOUBLE::VARCHAR, '') AS fte
                FROM (FROM fct_assignment WHERE person_id = $person)
                LEFT JOIN dim_department USING (department_code)
                LEFT JOIN dim_location USING (location_code)
                LEFT JOIN dim_cost_center USING (cost_center_code)
                LEFT JOIN dim_job_function USING (job_function_code)
            ) ON COLUMNS(* EXCLUDE (employment_number, valid_from, snapshot_date))
            INTO NAME what VALUE after
        ),
        employments AS (FROM fct_employment WHERE person_id = $person),
        changes AS (
            SELECT valid_from AS day, what, snapshot_date, after,
                lag(after) OVER (PARTITION BY employment_number, what ORDER BY valid_from) AS before
            FROM jobs QUALIFY before <> after
            UNION ALL BY NAME
            SELECT start_date AS day, start_type AS what, start_snapshot_date AS snapshot_date,
                (SELECT after FROM jobs WHERE valid_from = start_date AND what = 'job_title')
                    AS after
            FROM employments
            UNION ALL BY NAME
            SELECT end_date AS day, end_type AS what, end_snapshot_date AS snapshot_date,
                (SELECT max(reason_name) FROM fct_exit_reason_month AS r
                    WHERE r.reason_code = employments.reason_code) AS after
            FROM employments WHERE end_date IS NOT NULL
        )
        SELECT day, what, before, after, snapshot_date, file_name
        FROM changes LEFT JOIN dim_snapshot USING (snapshot_date) ORDER BY day DESC, what
        """,
        {"person": person_id},
    )


def last_details(marts: PublishedMarts, person_id: str, *, restricted: bool) -> pl.DataFrame:
    """Their last row of the person-months. Empty if they have none."""
    table = RESTRICTED_MART if restricted else "fct_person_month"
    return marts.query(
        f"""
        FROM (
            FROM {table} WHERE person_id = ?
            ORDER BY person_days > 0 DESC, month_start DESC, closing_headcount DESC,
                separations + vanished DESC
            LIMIT 1
        )
        LEFT JOIN dim_department USING (department_code)
        LEFT JOIN dim_location USING (location_code)
        LEFT JOIN dim_cost_center USING (cost_center_code)
        LEFT JOIN dim_job_function USING (job_function_code)
        """,
        [person_id],
    )
