"""Makes every Python process that `make test` starts collect garbage less often.

Importing Dagster or dbt creates so many lasting objects that searching them for garbage, again and
again and once more at the exit, takes a sixth of a short process's time.
"""

import atexit
import gc

gc.set_threshold(50_000, 20, 20)
atexit.register(gc.freeze)
