# Runs PostgreSQL in the current folder until the input ends, which it does with the test process.
trap 'kill -QUIT $server; wait; rm -rf "$HOME"' EXIT
# It refuses to run as root, and another user may be unable to reach it.
[ "$(id -u)" = 0 ] && as_user='unshare --map-user=1000 --map-group=1000'
echo "$PASSWORD" >password
$as_user "$PROGRAMS/bin/initdb" --pgdata data --username owner --pwfile password --auth scram-sha-256 \
    --encoding UTF8 --no-locale --no-sync >log 2>&1 || { cat log; exit 1; }
$as_user "$PROGRAMS/bin/postgres" -D data -h 127.0.0.1 -p "$PORT" -k '' -F -c timezone=UTC >>log 2>&1 &
server=$!
exec >&-
read -r _
