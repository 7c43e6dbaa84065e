from hr_platform_tests.defs.conftest import daemon

__all__ = ["daemon"]
