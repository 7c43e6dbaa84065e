"""dbt's command line, as a script that starts faster and ends with the process that started it."""

import gc
import os
import sys
from threading import Thread
from time import sleep


def _exit_with(parent: int) -> None:
    """A build that outlived a killed run would go on beside the next one."""
    while os.getppid() == parent:
        sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_exit_with, args=[os.getppid()], daemon=True).start()
    # Nearly all that dbt allocates lives to its end, so looking for garbage only takes time.
    gc.set_threshold(200_000, 50)
    from dbt.cli.main import dbtRunner

    gc.freeze()
    result = dbtRunner().invoke(sys.argv[1:])
    gc.freeze()
    sys.exit(0 if result.success else 2 if result.exception else 1)
