"""Calls a host's plugin in plain Node.js."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from safety.hosts import guarded_host, guarded_hosts
from safety.hosts.plugin_hooks import PluginHost

PLUGIN_HOSTS = [host.name for host in guarded_hosts() if isinstance(host, PluginHost)]


@contextmanager
def loaded_plugin(home, host, cwd, env=None):
    """Gives a function from a shell command to the plugin's `refusal`, and the `milliseconds` that it took."""
    argv = [
        "node",
        Path(__file__).with_name("plugin_caller.mjs"),
        f"{guarded_host(host).plugin_folder(home)}/index.mjs",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=cwd, env=env, text=True, **pipes) as node:

        def call(command):
            print(json.dumps(command), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        yield call
