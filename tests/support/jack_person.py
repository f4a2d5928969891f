"""A program that sits on a JACK server: it says each WAV file named on stdin, and records what it hears.

It is a process of its own, because libjack confuses the ports of two servers in one.
"""

import queue
import sys
import threading

import jack
import numpy as np
import soundfile


def main(server, name, heard_path):
    client = jack.Client(name, servername=server, no_start_server=True)
    mouth, ear = client.outports.register("mouth"), client.inports.register("ear")
    unsaid, heard = queue.SimpleQueue(), queue.SimpleQueue()

    @client.set_process_callback
    def process(frames):
        heard.put(ear.get_array().tobytes())
        mouth.get_array()[:] = 0 if unsaid.empty() else unsaid.get()

    def record():
        with open(heard_path, "ab", buffering=0) as file:
            while True:
                file.write(heard.get())

    threading.Thread(target=record, daemon=True).start()
    with client:
        print("ready", flush=True)
        for line in sys.stdin:
            samples = soundfile.read(line.strip(), dtype="float32")[0]
            for block in np.pad(samples, (0, -len(samples) % client.blocksize)).reshape(-1, client.blocksize):
                unsaid.put(block)


if __name__ == "__main__":
    main(*sys.argv[1:])
