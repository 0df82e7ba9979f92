# Sourced by the scripts beside it, with $root set. `use_venv FILE...` makes .venv hold those files.
# With $prefetch set, an install also downloads the servers and the model.
prefetch=
use_venv() {
    for requirements in "$@"; do
        if [ -x "$root/.venv/bin/python" ] && cmp -s "$root/$requirements" "$root/.venv/$requirements" &&
            [ -e "$root/.venv/checkout_finder.py" ]; then
            continue
        fi
        for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
            if [ -z "$python" ]; then
                echo "crawlerproj: Python 3.11 or later is needed, and none is on PATH." >&2
                exit 1
            fi
            "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        "$python" "$root/bin/bootstrap.py" "$requirements" ${prefetch:+--prefetch} || exit
    done
    unset PYTHONDONTWRITEBYTECODE # Compiling the checkout anew would double each start.
    export CRAWLERPROJ_BOOTSTRAP="$root/bin/bootstrap.py" # For extras, when one is needed.
    export PYTHONPATH="$root${PYTHONPATH:+:$PYTHONPATH}"
}
