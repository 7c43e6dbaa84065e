from hr_platform.cli.app import main

main()
