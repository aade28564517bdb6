from epilf.commands import main

main()
