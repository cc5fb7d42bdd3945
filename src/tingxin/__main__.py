from tingxin.cli import main

main(prog_name="tingxin")
