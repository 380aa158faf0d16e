from prior_search.cli import main

main()
