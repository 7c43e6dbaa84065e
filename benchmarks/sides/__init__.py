"""The programs that hr-platform is compared with. Each runs as a process of its own."""
