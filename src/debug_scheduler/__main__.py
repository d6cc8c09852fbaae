from debug_scheduler.cli import main

main(prog_name="debug-scheduler")
