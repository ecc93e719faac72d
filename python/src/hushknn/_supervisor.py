"""Runs a simulation's processes, and leaves neither them nor its folder behind, however its parent ends.

It is a program of its own because an interpreter that is killed, as a notebook's kernel is at a restart, cleans up
nothing. Its input is pickled triples of a name, a command and its input, and it stops when that ends, or at SIGTERM.
"""

import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading

EXITED = "exited: "


def attend(process: "subprocess.Popen[bytes]", name: str, data: bytes) -> None:
    process.communicate(data)
    sys.stderr.write(f"{EXITED}{name}\n")


def main(folder: str) -> None:
    # SIGTERM only ends the input. An exception could fall between starting a process and noting it.
    signal.signal(signal.SIGTERM, lambda *_: os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno()))
    processes = []
    try:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                name, command, data = pickle.load(sys.stdin.buffer)
                process = subprocess.Popen(command, stdin=subprocess.PIPE, cwd=folder)
                processes.append(process)
                threading.Thread(target=attend, args=(process, name, data)).start()
    finally:
        for process in processes:
            process.kill()  # they hold nothing that is worth saving
        for process in processes:
            process.wait()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
