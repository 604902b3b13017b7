# Runs MariaDB in the current folder until the input ends, which it does with the test process.
trap 'kill -KILL $server; wait; rm -rf "$HOME"' EXIT
options="--datadir=$HOME/data --user=$(id -un) --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0"
"$PROGRAMS/usr/bin/mariadb-install-db" --no-defaults --basedir="$PROGRAMS/usr" $options --skip-test-db --force \
    >log 2>&1 || { cat log; exit 1; }
echo "CREATE USER owner IDENTIFIED BY '$PASSWORD';
GRANT ALL ON *.* TO owner WITH GRANT OPTION;" >start.sql
"$PROGRAMS/usr/sbin/mariadbd" --no-defaults --basedir="$PROGRAMS/usr" $options --init-file="$HOME/start.sql" \
    --skip-name-resolve --bind-address=127.0.0.1 --port="$PORT" --socket="$HOME/socket" --character-set-server=utf8mb4 >>log 2>&1 &
server=$!
exec >&-
read -r _
