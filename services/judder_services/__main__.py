from judder_services.cli import main

main()
