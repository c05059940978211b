"""The forxa command as the rules run it: in the study's fork server if there is one, and otherwise in this process."""

import sys

from forxa.runtime.fork_client import run_in_fork_server

if __name__ == "__main__":  # a process that multiprocessing spawns imports this module too
    if (exit_status := run_in_fork_server(sys.argv[1:])) is not None:
        sys.exit(exit_status)
    from forxa.cli import main

    main()
