import os
import socket
import subprocess
import sys


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch_two(*command, precision="no"):
    """Run a script under `accelerate launch` on two CPU processes, which only `--multi_gpu` starts without MPI."""
    options = f"--multi_gpu --num_processes 2 --num_machines 1 --mixed_precision {precision} --dynamo_backend no"
    options += f" --main_process_ip 127.0.0.1 --main_process_port {free_port()}"
    launcher = [sys.executable, "-m", "accelerate.commands.launch", *options.split()]
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run([*launcher, *command], env=env, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    return done
