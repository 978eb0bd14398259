from ncrbench.cli import main

main()
