"""Replaces the paths into the build environment that conda writes into libraries as it installs them.

On another machine such a path is missing, or belongs to another user, who could put plug-ins there.
"""

import re

NOWHERE = b"/nonexistent"

# What lies under the environment, and what the system has in its place. All else leads nowhere; OpenSSL's
# configuration does on purpose, since a distribution's has settings that only its own build knows.
SYSTEM_PATHS = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",  # libcurl; but see CURL_HOOKS in bundle.py.
    b"/ssl/cert.pem": b"/etc/ssl/cert.pem",  # OpenSSL, for libpq's sslrootcert=system.
    b"/ssl/certs": b"/etc/ssl/certs",
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
    b"/etc": b"/etc",  # libpq's pg_service.conf.
}
# conda's ncurses looks for xterm in a folder named 78, and a system keeps it in one named x.
TERMINFO_LAYOUTS = (b"%s/./%02x/%s\0", b"%s/./%c/%s\0\0\0")


def replace_baked_paths(library: bytes, environment: bytes) -> bytes:
    def replace(match: re.Match[bytes]) -> bytes:
        text = match[0].rstrip(b"\0")
        new = SYSTEM_PATHS.get(text.removeprefix(environment)) or text.replace(environment, NOWHERE)
        # conda pads each path with zeros, up to the length of a much longer placeholder.
        if len(new) >= len(match[0]):
            raise ValueError(f"no room to replace {text!r} with {new!r}")
        return new.ljust(len(match[0]), b"\0")

    library = library.replace(*TERMINFO_LAYOUTS)
    return re.sub(re.escape(environment) + rb"[^\0]*\0+", replace, library)
