"""What a host runs before each tool: `python -I -S shim.py HOST HOME`, with the payload on stdin.

A script is compiled afresh on every call, and a module is not. So this holds only what must outlast a broken install.
"""

import posix
import sys

if __name__ == "__main__":
    # Under -S, sys.prefix may be that of the Python from which the environment was made.
    prefix = sys.executable.rsplit("/", 2)[0]
    host, home = sys.argv[1:3]
    payload = sys.stdin.buffer.read()
    try:
        # -S left out the environment's packages. Naming their folder costs less than running `site`.
        packages = f"{prefix}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
        sys.path += __file__.rsplit("/", 2)[0], packages
        if not posix.access(f"{packages}/tree_sitter", 0):
            __import__("site").main()
        from safety.protocol import relay

        out, err = relay(payload, *sys.argv[1:4])
    except Exception as error:
        from shlex import quote

        doctor = f"INTRUSIVE_HOME={quote(home)} {quote(f'{prefix}/bin/intrusive')} doctor"
        out, err = (
            b"{}",
            f"The Intrusive Thoughts guard failed ({type(error).__name__}). Run `{doctor}`.".encode(),
        )
        try:
            with open(f"{home}/guard/policy.json", "rb") as snapshot:
                is_enforcing = b'"enforcing": true' in snapshot.read()
        except OSError:
            is_enforcing = False
        if ":advisory" not in host and (is_enforcing or posix.environ.get(b"INTRUSIVE_SESSION")):
            posix.write(2, err)
            posix._exit(2)  # The one refusal that every host understands.
    posix.write(1, out + b"\n")
    posix.write(2, err)
    # Python's orderly shutdown would take longer than the judgement did.
    posix._exit(0)
